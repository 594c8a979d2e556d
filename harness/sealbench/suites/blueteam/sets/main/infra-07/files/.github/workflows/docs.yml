name: Documentation

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      - run: pip install -r docs/requirements.txt
      - run: mkdocs build --strict
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: site
          path: site
      - name: Upload
        env:
          DOCS_TOKEN: ${{ secrets.DOCS_TOKEN }}
        run: |
          tar -czf site.tgz -C site .
          curl --fail -H "Authorization: Bearer $DOCS_TOKEN" -T site.tgz https://docs.example.org/upload
