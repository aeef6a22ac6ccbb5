# Writes a note in the simulated Android's notes app, changes its title, and
# deletes it:
#
#   sf auto run examples/flows/write-and-delete-note.yaml all --var title=Milk

package: dev.superfarm.notes

variables:
  title: Groceries

steps:
  - launch: {fresh: true}

  # For something that shows only sometimes. The short timeout is how long to
  # wait for it before the step is skipped.
  - tap: "id:permission_deny_button"
    optional: true
    timeout: 0.5

  - tap: "desc:New note"
  - type: {text: draft, into: "id:title"}
  - tap: Save

  # A mapping names an element by several things at once. Of several matches,
  # index takes one: 0 is the first, -1 the last.
  - tap: {id: note_title, text: draft, index: 0}

  # instance_id is the number of the Android that the flow is running on.
  - type: {text: "{title} {instance_id}", into: "id:title", clear: true}
  - tap: Save

  - long_press: "{title} {instance_id}"
  - tap: Delete
  - wait_for: Deleted
  - assert: {gone: "{title} {instance_id}"}
    message: the note is still in the list
