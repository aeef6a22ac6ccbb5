name: add-note
description: Write a note in the simulated Android's notes app, and check that it is listed.
package: dev.superfarm.notes
variables:
  title: Hello from Android
steps:
  - launch: {fresh: true}
  - tap: "desc:New note"
  - type: {text: "{title} {instance_id}", into: "id:title"}
  - type: {text: "Written by a flow on {serial}.", into: "id:body"}
  - tap: Save
  - wait_for: Saved
  - assert: "{title} {instance_id}"
    message: the new note is not in the list
