format: jb-book
root: chapters/index
parts:
  - caption: Start
    chapters:
      - file: chapters/primer
  - caption: How to find a GPU bug
    chapters:
      - file: chapters/hunt_far_error
      - file: chapters/hunt_sanitizer
      - file: chapters/hunt_nan
      - file: chapters/hunt_shrink
      - file: chapters/hunt_changing
  - caption: Indices and launch sizes
    chapters:
      - file: chapters/shared_buffer_oob
      - file: chapters/lost_warp_total
      - file: chapters/non_monotonic_grid
      - file: chapters/empty_bit_range
      - file: chapters/negative_padding_index
  - caption: Unwritten and misaligned memory
    chapters:
      - file: chapters/wrong_slot_cleared
      - file: chapters/misaligned_vector_store
  - caption: Races
    chapters:
      - file: chapters/reused_reduction_buffer
      - file: chapters/colliding_adds
      - file: chapters/missing_reader_fence
      - file: chapters/wrong_stream
  - caption: Warps and barriers
    chapters:
      - file: chapters/partial_warp_shuffle
      - file: chapters/assumed_lockstep
      - file: chapters/barrier_in_a_branch
  - caption: Overflow and rounding
    chapters:
      - file: chapters/narrow_product
      - file: chapters/half_precision_area
      - file: chapters/float_atomics
  - caption: Layout and padding
    chapters:
      - file: chapters/swapped_grid_axes
      - file: chapters/ignored_strides
      - file: chapters/nan_from_padding
  - caption: Errors that come late, or never
    chapters:
      - file: chapters/unchecked_launch
      - file: chapters/mismatched_row_counts
  - caption: Work that is still to come
    chapters:
      - file: chapters/freed_while_queued
      - file: chapters/late_async_copy
      - file: chapters/stale_graph_pointers
  - caption: Mysteries
    chapters:
      - file: chapters/mysteries
      - file: notebooks/mystery_fares
      - file: notebooks/mystery_weather
      - file: notebooks/mystery_marks
      - file: notebooks/mystery_song
      - file: notebooks/mystery_lamps
      - file: notebooks/mystery_crane
      - file: notebooks/mystery_ledger
      - file: notebooks/mystery_election
  - caption: Your own code
    chapters:
      - file: chapters/playground
      - file: chapters/setup
      - file: chapters/check_your_kernel
      - file: chapters/findings
      - file: chapters/symptoms
      - file: chapters/checklist
  - caption: Teaching
    chapters:
      - file: chapters/teachers
  - caption: Labs
    chapters:
      - file: notebooks/shared_buffer_oob
      - file: notebooks/non_monotonic_grid
      - file: notebooks/empty_bit_range
      - file: notebooks/negative_padding_index
      - file: notebooks/wrong_slot_cleared
      - file: notebooks/misaligned_vector_store
      - file: notebooks/reused_reduction_buffer
      - file: notebooks/colliding_adds
      - file: notebooks/missing_reader_fence
      - file: notebooks/wrong_stream
      - file: notebooks/partial_warp_shuffle
      - file: notebooks/assumed_lockstep
      - file: notebooks/barrier_in_a_branch
      - file: notebooks/narrow_product
      - file: notebooks/half_precision_area
      - file: notebooks/float_atomics
      - file: notebooks/swapped_grid_axes
      - file: notebooks/ignored_strides
      - file: notebooks/nan_from_padding
      - file: notebooks/unchecked_launch
      - file: notebooks/mismatched_row_counts
      - file: notebooks/freed_while_queued
      - file: notebooks/late_async_copy
      - file: notebooks/stale_graph_pointers
  - caption: Reference
    chapters:
      - file: chapters/checker
      - file: chapters/numba
      - file: chapters/cpp
      - file: chapters/cupy
      - file: chapters/recordings
      - file: chapters/real_libraries
      - file: chapters/add_a_case
      - file: chapters/inside_the_checker
