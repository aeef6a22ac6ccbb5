name: settings-open-entry
description: Open Settings, scroll to an entry of its first page, and open it.
package: com.android.settings
variables:
  entry: null
steps:
  - launch: {fresh: true}
  - scroll_to: "{entry}"
    max_swipes: 30
  - tap: "{entry}"
