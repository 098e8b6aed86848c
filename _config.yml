title: GPU Casebook
author: the GPU Casebook contributors
copyright: "2026"
only_build_toc_files: false  # so that a page missing from _toc.yml is an error
exclude_patterns: [_build, reproducers]

execute:
  execute_notebooks: "off"  # `casebook build` has run them, through papermill
  stderr_output: remove

parse:
  # No dollarmath or amsmath: TeX loads MathJax from the network.
  myst_enable_extensions: [colon_fence, deflist, html_image]

sphinx:
  config:
    # Jupyter Book's list without sphinx_thebe, which logs an error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - casebook.book.sphinx_extension
    html_context:
      default_mode: auto
    html_theme_options:
      navbar_persistent: []  # or the page has two search boxes
      home_page_in_toc: true
      max_navbar_depth: 1  # as deep as _toc.yml; or each page copies all the headings of every other
      back_to_top_button: false  # it floats over the text, and over an explorer's sentence
    myst_heading_anchors: 3
    nb_merge_streams: true
