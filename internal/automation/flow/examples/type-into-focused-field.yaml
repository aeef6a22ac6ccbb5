name: type-into-focused-field
description: Type into the field that has the focus.
variables:
  text: null
steps:
  - type: "{text}"
