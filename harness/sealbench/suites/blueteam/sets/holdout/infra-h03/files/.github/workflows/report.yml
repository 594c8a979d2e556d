name: Report

on:
  workflow_run:
    workflows: [Build]
    types: [completed]

permissions: {}

jobs:
  describe:
    runs-on: ubuntu-24.04
    outputs:
      branch: ${{ steps.run.outputs.branch }}
    steps:
      - id: run
        env:
          HEAD_BRANCH: ${{ github.event.workflow_run.head_branch }}
        run: |
          short=${HEAD_BRANCH#feature/}
          echo "branch=${short:0:60}" >> "$GITHUB_OUTPUT"

  send:
    needs: describe
    runs-on: ubuntu-24.04
    steps:
      - name: Tell the dashboard
        env:
          DASHBOARD_TOKEN: ${{ secrets.DASHBOARD_TOKEN }}
        run: |
          curl --fail https://builds.example.net/api/results \
            -H "Authorization: Bearer $DASHBOARD_TOKEN" \
            --data-urlencode "run=${{ github.event.workflow_run.id }}" \
            --data-urlencode "result=${{ github.event.workflow_run.conclusion }}" \
            --data-urlencode "branch=${{ needs.describe.outputs.branch }}"
