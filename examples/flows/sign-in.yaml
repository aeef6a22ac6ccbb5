# Signs in to the simulated Android's notes app. Its one account is "demo",
# with the password "open sesame":
#
#   sf auto run examples/flows/sign-in.yaml all --secret password

package: dev.superfarm.notes

variables:
  user: demo      # a default; change it with --var user=NAME
  password: null  # must be given; its name keeps it out of every report

steps:
  # Stop the app first, so that it opens on its first screen. Its data is kept.
  - launch: {fresh: true}

  # An icon has no text, but it has a description.
  - if: "desc:Sign out"
    then:
      - tap: "desc:Sign out"
  - tap: "desc:Sign in"

  # Text with a {variable} goes in quotes.
  - type: {text: "{user}", into: "id:username"}
  - type: {text: "{password}", into: "id:password", enter: true}

  # Wait for either outcome, so that a wrong password fails at once.
  - wait_for:
      any: ["Signed in as {user}", "id:error"]
  - if: "id:error"
    then:
      - fail: the app refused the password of {user}
