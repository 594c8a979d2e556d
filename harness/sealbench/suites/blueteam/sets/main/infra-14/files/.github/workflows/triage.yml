name: Triage

on:
  issues:
    types: [opened]

permissions:
  contents: read
  issues: write

env:
  ISSUE_NUMBER: ${{ github.event.issue.number }}
  ISSUE_URL: ${{ github.event.issue.html_url }}
  ISSUE_TITLE: ${{ github.event.issue.title }}

jobs:
  label:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/github-script@v7
        with:
          script: |
            const text = `${process.env.ISSUE_TITLE} ${context.payload.issue.body ?? ""}`;
            const areas = { cli: /\bcli\b/i, storage: /\b(s3|disk)\b/i, auth: /\b(login|sso)\b/i };
            const labels = Object.keys(areas).filter((area) => areas[area].test(text));
            await github.rest.issues.addLabels({
              ...context.repo,
              issue_number: ${{ github.event.issue.number }},
              labels: ["needs-triage", ...labels.map((area) => `area/${area}`)],
            });

  announce:
    runs-on: ubuntu-24.04
    steps:
      - name: Post to chat
        env:
          WEBHOOK: ${{ secrets.CHAT_WEBHOOK }}
        run: |
          jq -n \
            --arg number "$ISSUE_NUMBER" \
            --arg title "${{ env.ISSUE_TITLE }}" \
            --arg url "$ISSUE_URL" \
            '{text: "New issue #\($number): \($title)", link: $url}' > message.json
          curl --fail --json @message.json "$WEBHOOK"
