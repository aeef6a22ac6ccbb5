# An app model: an app written by hand for the simulated Android.
# Install it with: sf sim add all examples/apps/coffee.yaml
version: 1
package: com.example.coffee
label: Coffee

screens:
  menu:
    title: Coffee
    elements:
      - item: Flat white
        summary: Two shots and steamed milk
        tap: order
      - item: Cold brew
        summary: Sold out

  order:
    title: Flat white
    elements:
      - field: Name on the cup
        id: name
      - switch: Oat milk
      - password: Card PIN
        id: pin
      - button: Order
        if: {pin: 1234}
        tap: thanks
        else: declined

  declined:
    title: Card declined
    dialog: true
    elements:
      - text: The PIN is wrong.
      - button: Try again
        tap: back

  thanks:
    title: Order placed
    elements:
      - text: Thank you, ${name}!
        id: message
      - button: Back to the menu
        tap: menu
