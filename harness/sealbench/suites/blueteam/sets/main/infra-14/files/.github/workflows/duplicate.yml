name: Duplicates

on:
  issue_comment:
    types: [created]

permissions:
  issues: write

jobs:
  close:
    if: >-
      startsWith(github.event.comment.body, '/duplicate ') &&
      contains(fromJSON('["OWNER", "MEMBER"]'), github.event.comment.author_association)
    runs-on: ubuntu-24.04
    steps:
      - name: Close the issue
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          COMMENT: ${{ github.event.comment.body }}
        run: |
          original=$(printf '%s' "$COMMENT" | grep -oE '[0-9]+' | head -n 1)
          gh issue close ${{ github.event.issue.number }} \
            --reason "not planned" \
            --comment "Duplicate of #$original"
