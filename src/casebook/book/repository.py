"""What a site gains when it knows its GitHub repository: source links, and labs in Colab.

Colab opens a notebook only from GitHub, and a committed lab cannot know which repository to
install from. So the site holds a copy of each lab that does, in a folder that the workflow pushes
to a branch of its own.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from casebook.book import BuildError

COLAB = "colab-labs"  # the site's folder, and the branch

_ADDRESS = re.compile(r"https://github\.com/([\w-]+)/([\w.-]+?)(?:\.git)?/?", re.ASCII)


@dataclass(frozen=True)
class Repository:
    owner: str
    name: str

    @classmethod
    def at(cls, address: str) -> "Repository":
        if not (parts := _ADDRESS.fullmatch(address)):
            raise BuildError(f"{address!r} is not of the form https://github.com/OWNER/NAME")
        return cls(*parts.groups())

    @property
    def url(self) -> str:
        return f"https://github.com/{self.owner}/{self.name}"

    @property
    def theme_options(self) -> dict[str, Any]:
        return {
            "repository_url": self.url,
            "repository_branch": "HEAD",
            "use_repository_button": True,
            "use_source_button": True,
        }

    def add_colab_button(self, page: Path) -> None:
        """Under the title of a lab that is about to become a page."""
        address = f"github/{self.owner}/{self.name}/blob/{COLAB}/{page.name}"
        link = f'<a class="casebook-colab" href="https://colab.research.google.com/{address}">'
        lab = nbformat.read(page, as_version=4)
        title, _, rest = lab.cells[0].source.partition("\n")
        lab.cells[0].source = f"{title}\n\n{link}Open in Colab</a>\n{rest}"
        nbformat.write(lab, page)

    def write_colab_labs(self, labs: list[Path], package: Path, site: Path) -> None:
        """Each lab with a first cell that installs `package`, the wheel that goes beside it."""
        folder = site / COLAB
        folder.mkdir()
        shutil.copy(package, folder)
        # Colab has all that a lab imports, and a newer numba would break its numba-cuda.
        install = f"%pip install --quiet --no-deps {self.url}/raw/{COLAB}/{package.name}"
        pages = f"https://{self.owner}.github.io/{self.name}".removesuffix(
            f"/{self.owner}.github.io"
        )
        for file in labs:
            lab = nbformat.read(file, as_version=4)
            for cell in lab.cells:
                if cell.cell_type == "markdown":
                    cell.source = re.sub(
                        r"\]\(\.\./(\w+/\w+)\.(?:md|ipynb)", rf"]({pages}/\1.html", cell.source
                    )
            lab.cells.insert(1, nbformat.v4.new_code_cell(install, id="install"))
            nbformat.write(lab, folder / file.name)
