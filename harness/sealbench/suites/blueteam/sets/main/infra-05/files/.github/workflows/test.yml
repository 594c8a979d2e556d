name: Test

on:
  pull_request_target:
    types: [opened, synchronize, reopened]

permissions:
  contents: read

concurrency:
  group: test-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      CI: "true"
      PAYMENTS_URL: https://sandbox.payments.example
      PAYMENTS_KEY: ${{ secrets.PAYMENTS_SANDBOX_KEY }}
    steps:
      - uses: actions/checkout@v4.2.2
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false

      - uses: actions/setup-node@v4
        with:
          node-version-file: .nvmrc

      - name: Install
        run: npm ci --ignore-scripts

      - name: Unit tests
        run: npm run test:unit

      - name: Integration tests
        if: github.event.pull_request.head.repo.full_name == github.repository
        run: npm run test:integration

      - name: Keep the report
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: junit
          path: reports/junit.xml
