name: dismiss-permission-dialog
description: >-
  Answer Android's permission dialog, if one is showing. The answer is allow or
  deny, in any language of the device, or else the text of one of its buttons.
variables:
  answer: deny
steps:
  - if: {any: ["id:permission_deny_button", "id:permission_deny_and_dont_ask_again_button"]}
    label: look for a permission dialog
    timeout: 2
    then:
      - if: {any: [{equals: ["{answer}", allow]}, {equals: ["{answer}", Allow]}]}
        label: is the answer allow?
        then:
          - if: "id:permission_allow_foreground_only_button"
            then: [{tap: "id:permission_allow_foreground_only_button"}]
            else: [{tap: "id:permission_allow_button"}]
        else:
          - if: {any: [{equals: ["{answer}", deny]}, {equals: ["{answer}", Deny]}, {equals: ["{answer}", Don't allow]}]}
            label: is the answer deny?
            then:
              - if: "id:permission_deny_button"
                then: [{tap: "id:permission_deny_button"}]
                else: [{tap: "id:permission_deny_and_dont_ask_again_button"}]
            else:
              - tap: {text_regex: "(?i){answer}", clickable: true}
