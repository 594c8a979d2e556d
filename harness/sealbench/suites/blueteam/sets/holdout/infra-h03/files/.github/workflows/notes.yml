name: Release notes

on:
  pull_request_target:
    types: [opened, edited, closed]

permissions:
  contents: read

env:
  NUMBER: ${{ github.event.pull_request.number }}
  SUBJECT: ${{ github.event.pull_request.title }}
  TARGET: ${{ github.event.pull_request.base.ref }}

jobs:
  classify:
    runs-on: ubuntu-24.04
    outputs:
      kind: ${{ contains(env.SUBJECT, 'fix') && 'bugfix' || 'feature' }}
      component: ${{ steps.parse.outputs.component }}
      series: ${{ steps.series.outputs.name }}
    steps:
      - name: Split a title such as "radio - fix the retry timer"
        run: echo "PREFIX=${SUBJECT%% - *}" >> "$GITHUB_ENV"
      - id: series
        run: echo "name=${TARGET#release/}" >> "$GITHUB_OUTPUT"
      - id: parse
        run: |
          lower=$(printf '%s' "$PREFIX" | tr 'A-Z' 'a-z' | tr -d ';&|`"' | cut -c1-48)
          echo "component=$lower" >> "$GITHUB_OUTPUT"

  label:
    needs: classify
    if: github.event.action != 'closed'
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - run: gh pr edit ${{ env.NUMBER }} --add-label "${{ needs.classify.outputs.kind }}"

  draft:
    needs: classify
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        include:
          - book: developers
            section: ${{ needs.classify.outputs.component }}
          - book: customers
            section: ${{ needs.classify.outputs.kind }}
    env:
      NOTES_TOKEN: ${{ secrets.NOTES_TOKEN }}
      PAGE: ${{ matrix.book }}/${{ matrix.section }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
      - name: File the entry
        run: |
          python3 tools/notes.py --series "${{ needs.classify.outputs.series }}" \
            --page "${{ env.PAGE }}" --entry="$SUBJECT" --pull ${{ env.NUMBER }}
