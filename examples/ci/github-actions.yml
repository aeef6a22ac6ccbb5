# Runs an app's UI flows on a Super Farm. Copy it to .github/workflows/ui.yml, and set:
#
#   variable SF_TARBALL        where the runner can download a release for Linux
#   variable SF_SHA256         that file's checksum, from SHA256SUMS
#   variable SUPERFARM_URL     such as https://farm.example.com:7700
#   secret   SUPERFARM_TOKEN   from `sf token create ci --scope operate --androids tag:ci`
#
# The runner must reach the farm. It needs no adb, emulator or Maestro.
name: UI tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ui:
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Install sf
        env:
          SF_TARBALL: ${{ vars.SF_TARBALL }}
          SF_SHA256: ${{ vars.SF_SHA256 }}
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output sf.tar.gz "$SF_TARBALL"
          echo "$SF_SHA256  sf.tar.gz" | sha256sum --check
          tar --strip-components=1 -xzf sf.tar.gz
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Check the flows, which needs no farm
        run: sf auto flows validate e2e

      - name: Build the app
        run: ./gradlew assembleDebug

      # Only this step gets the token.
      - name: Shard the flows over the farm
        env:
          SUPERFARM_URL: ${{ vars.SUPERFARM_URL }}
          SUPERFARM_TOKEN: ${{ secrets.SUPERFARM_TOKEN }}
        run: >
          sf auto run e2e tag:ci --app app/build/outputs/apk/debug/app-debug.apk
          --retries 1 --report ui-report

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ui-report
          path: ui-report
