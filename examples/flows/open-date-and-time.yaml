# Finds a page deep in Settings, checks it, and leaves again:
#
#   sf auto run examples/flows/open-date-and-time.yaml all
#
# Settings differs from maker to maker. To see what a screen calls things,
# run: sf screen ID

package: com.android.settings

timeouts:
  step: 10  # seconds that a step may wait

steps:
  - launch: {fresh: true}

  # scroll_to swipes the list until the element is in view, or the list ends.
  - scroll_to: System
  - tap: System

  # A plain text must match exactly. "regex:" allows for other wordings.
  - scroll_to: "regex:Date (&|and) time"
  - tap: "regex:Date (&|and) time"
    label: open Date & time

  - assert:
      all:
        - app: com.android.settings
        - "regex:Set time automatically|Automatic date.*"
    message: this is not the page for date and time

  - home
