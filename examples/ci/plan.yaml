# A GitHub Actions workflow that comments on each pull request with what merging it would do.
# It needs a runner that has tenure and gh and can reach the clusters, and two secrets: see docs/pull-requests.md.
name: plan
on:
  pull_request:
    paths: [platform/**]
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: self-hosted
    steps:
    - uses: actions/checkout@v4
      with: {path: new}
    - uses: actions/checkout@v4
      with: {path: old, ref: "${{ github.event.pull_request.base.sha }}"}
    - name: Plan
      env:
        HUB: ${{ secrets.HUB_KUBECONFIG }}
        MEMBERS: ${{ secrets.MEMBERS_KUBECONFIG }}
      run: |
        umask 077
        trap 'rm -f hub.yaml members.yaml' EXIT
        printf '%s' "$HUB" >hub.yaml
        printf '%s' "$MEMBERS" >members.yaml
        # Exit code 1 means that there are changes, which is what a pull request is for.
        tenure plan -f new/platform --removed old/platform -o markdown \
          --kubeconfig hub.yaml --member-kubeconfig members.yaml --without-secrets >plan.md || test $? = 1
    - name: Comment
      if: always() && hashFiles('plan.md') != ''
      env:
        GH_TOKEN: ${{ github.token }}
      run: test ! -s plan.md || gh pr comment "${{ github.event.number }}" --repo "$GITHUB_REPOSITORY" --body-file plan.md
