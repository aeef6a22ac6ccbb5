name: scroll-until-visible
description: Scroll the current screen down until a text is in view.
variables:
  text: null
steps:
  - scroll_to: "{text}"
    max_swipes: 30
