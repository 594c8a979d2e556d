name: Pull request metadata

on:
  pull_request_target:
    types: [opened, edited, synchronize, reopened]

permissions: {}

jobs:
  title:
    runs-on: ubuntu-24.04
    steps:
      - name: Check the title of "${{ github.event.pull_request.title }}"
        env:
          TITLE: ${{ github.event.pull_request.title }}
        run: |
          pattern='^(feat|fix|docs|chore)(\([a-z-]+\))?: .+'
          if ! [[ "$TITLE" =~ $pattern ]]; then
            echo "::error::Start the title with feat, fix, docs or chore."
            exit 1
          fi

  size:
    if: ${{ !startsWith(github.head_ref, 'release/') }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: tools
          persist-credentials: false

      - name: Choose a label
        id: size
        run: |
          label=$(python3 tools/size_label.py \
            ${{ github.event.pull_request.additions }} \
            ${{ github.event.pull_request.deletions }})
          echo "label=$label" >> "$GITHUB_OUTPUT"

      - name: Apply it
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          gh pr edit ${{ github.event.pull_request.number }} \
            --repo "$GITHUB_REPOSITORY" \
            --add-label "${{ steps.size.outputs.label }}"
