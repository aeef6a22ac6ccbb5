# Signs in by calling another flow, then writes a note, with roles, a pop-up
# rule and a never-tap list:
#
#   sf auto run examples/flows/signed-in-note.yaml all --secret password
#
# The password is "open sesame". To see the rule at work, first run:
#
#   sf set all sim.faults=popups=0.3

package: dev.superfarm.notes

# These three keys hold in called flows too. To have them in every flow, put
# them in the app's profile: sf auto profiles save FILE
roles:
  new: "desc:New note"  # a step writes "@new"
overlays:
  # Closed whenever both guard and dismiss show.
  - {name: newsletter, guard: Subscribe, dismiss: Not now, max_dismissals: 20}
never_tap:
  - Subscribe

steps:
  # A file beside this one. It also sees this run's variables, such as password.
  - call: sign-in.yaml
    with: {user: demo}

  - tap: "@new"
  - type: {text: "From {serial}", into: "id:title"}
  - tap: Save
  - assert: "From {serial}"
