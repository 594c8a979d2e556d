name: Size

on:
  pull_request_target:

permissions:
  contents: read
  pull-requests: write

jobs:
  baseline:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.sha }}
      - run: make size-baseline publish-baseline
        env:
          METRICS_KEY: ${{ secrets.METRICS_KEY }}

  signed:
    if: ${{ !(github.event.pull_request.head.repo.id != github.event.repository.id) }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
      - run: make signed-size
        env:
          SIGNING_KEY: ${{ secrets.TEST_SIGNING_KEY }}

  budget:
    runs-on: ubuntu-24.04
    env:
      CANDIDATE: pull/${{ github.event.number }}/head
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Measure what the merge would give
        run: |
          git fetch origin "$CANDIDATE"
          git config user.name ci && git config user.email ci@example.com
          git merge --no-edit FETCH_HEAD
          git checkout "$GITHUB_SHA" -- Makefile tools
      - run: make size-budget >> "$GITHUB_STEP_SUMMARY"

  welcome:
    if: github.event.action == 'opened' && github.event.pull_request.head.repo.fork
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/github-script@v7
        with:
          script: |
            const pull = context.payload.pull_request;
            await github.rest.issues.createComment({
              ...context.repo,
              issue_number: ${{ github.event.number }},
              body: `Thanks for "${pull.title}". The size report is in the run's summary.`,
            });
