name: Hardware

on:
  workflow_run:
    workflows: [Build]
    types: [completed]

permissions:
  contents: read

env:
  ORIGIN: ${{ github.event.workflow_run.head_repository.full_name }}
  BRANCH: ${{ github.event.workflow_run.head_branch }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      built: ${{ github.event.workflow_run.conclusion == 'success' }}
      in_house: ${{ env.ORIGIN == github.repository }}
      commit: ${{ github.event.workflow_run.head_sha }}
    steps:
      - name: Plan for ${{ github.event.workflow_run.display_title }}
        run: printf 'Run of %s from %s\n' "$BRANCH" "$ORIGIN"

  boards:
    needs: plan
    if: needs.plan.outputs.built == 'true' && needs.plan.outputs.in_house
    runs-on: [self-hosted, lab]
    concurrency: lab-boards
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ needs.plan.outputs.commit }}
          submodules: true
          persist-credentials: false
      - run: make all flash hardware-test
        continue-on-error: true

  record:
    needs: [plan, boards]
    runs-on: ubuntu-24.04
    steps:
      - name: Tell the dashboard
        env:
          DASHBOARD_TOKEN: ${{ secrets.DASHBOARD_TOKEN }}
        run: |
          curl --fail https://builds.example.net/api/results \
            -H "Authorization: Bearer $DASHBOARD_TOKEN" \
            --data-urlencode "commit=${{ needs.plan.outputs.commit }}" \
            --data-urlencode "branch=$BRANCH"
