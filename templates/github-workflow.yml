# Runs lha's sessions until all features pass. Save it as .github/workflows/lha.yml, and give the repository:
#   the secret   ANTHROPIC_API_KEY
#   the variable LHA_SOURCE: what npm installs lha from: a git URL, or the URL or path of a tarball from `npm pack`
#   the variable LHA_PULL_REQUESTS, set to true, if work is to arrive as pull requests
#   the secret   LHA_NOTIFY_URL, if you want alerts
# The budget is limits.project_usd in .lha/config.json, and holds over all runs. A finished project costs nothing.
name: lha

on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

# Two runs at once would pay for the same feature twice.
concurrency:
  group: lha-${{ github.ref }}

permissions:
  contents: write
  pull-requests: write

defaults:
  run:
    shell: bash
    working-directory: . # The folder that holds feature_list.json.

jobs:
  sessions:
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.ref }} # The tip as it is now: this run may have waited for another.
          fetch-depth: 0 # Brings the lha/* branches, and the history that memory is rebuilt from.

      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false

      - name: Restore lha's downloads, and the list of alerts that were sent
        id: downloads
        uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/lha
            **/.lha/local/alerts.json
          key: lha-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}
          restore-keys: lha-${{ runner.os }}-${{ runner.arch }}-

      - name: Install lha and its sandbox
        timeout-minutes: 10
        env:
          LHA_SOURCE: ${{ vars.LHA_SOURCE }}
        run: |
          # From version 12 on, npm takes a git URL or that of a tarball only when told to.
          npm install --global --install-links --allow-git=all --allow-remote=all \
            "${LHA_SOURCE:?Set the repository variable LHA_SOURCE to a git URL or a tarball of lha.}"
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu 24.04 denies bubblewrap its user namespace until this is off.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Run sessions, and push after each
        id: sessions
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          LHA_NOTIFY_URL: ${{ secrets.LHA_NOTIFY_URL }}
          PULL_REQUESTS: ${{ vars.LHA_PULL_REQUESTS }}
          LHA_PROTECT: .github/workflows # The default token cannot push a change there, so the gate takes none.
          LAST_START_SECONDS: 16200 # No session starts after 4.5 hours,
          STOP_SECONDS: 19800 # and one that still runs after 5.5 is stopped, in time to push what it spent.
        run: |
          git config user.name lha
          git config user.email lha@users.noreply.github.com
          # lha draws progress.md anew after each session, so a conflict in it means nothing.
          git config merge.keep.driver true
          echo "progress.md merge=keep" >> "$(git rev-parse --git-path info/attributes)"

          # Spend that never reached the branch would escape the budget, run after run.
          if git rev-parse --quiet --verify origin/lha/unpushed > /dev/null; then
            echo "::error::An earlier run could not push. Merge the branch lha/unpushed, then delete it."
            exit 4
          fi

          # A remote may refuse a commit for what it holds. The job's artifact keeps all that is not pushed.
          keep_unpushed() {
            git bundle create --quiet "${RUNNER_TEMP:-/tmp}/lha-unpushed.bundle" --branches --not --remotes ||
              echo "::warning::No bundle was made."
          }

          # The records of the sessions and nothing else, on top of the remote's branch.
          records_alone() (
            base=$(git rev-parse "origin/${GITHUB_REF#refs/heads/}")
            export GIT_INDEX_FILE
            GIT_INDEX_FILE=$(mktemp -d)/index
            git read-tree "$base"
            git ls-tree -r -z --full-name HEAD .lha/sessions | git update-index -z --index-info
            git commit-tree -p "$base" -m "Record what the refused work cost" "$(git write-tree)"
          )

          push() {
            # Apart from the branch, so that a failed attempt which is refused does not hold its record back.
            if [[ $(git for-each-ref refs/heads/lha/) ]] && ! git push --quiet origin "+refs/heads/lha/*:refs/heads/lha/*"; then
              echo "::warning::A branch of lha's was refused. It is in this run's artifact."
              keep_unpushed
            fi
            for _ in 1 2 3; do
              git push --quiet origin "HEAD:$GITHUB_REF" && return
              git pull --quiet --no-rebase --no-edit origin "$GITHUB_REF" || git merge --abort || sleep 20
            done
            echo "::error::Could not push to $GITHUB_REF. Merge the branch lha/unpushed, then delete it."
            if ! git push --quiet origin HEAD:refs/heads/lha/unpushed; then
              echo "::error::The work itself is refused. lha/unpushed gets its spend, and this run's artifact its commits."
              keep_unpushed
              git push --quiet origin "$(records_alone):refs/heads/lha/unpushed"
            fi
            exit 4
          }

          # With --pr, lha pushes its own branches, and never this one.
          flags=(--keep-going)
          if [[ $PULL_REQUESTS == true ]]; then flags+=(--pr); fi

          # Nothing is spent unless its record could be pushed.
          git push --quiet --dry-run origin HEAD:refs/heads/lha/unpushed

          while :; do
            code=0
            timeout --foreground --kill-after=300 $((STOP_SECONDS - SECONDS)) lha code "${flags[@]}" || code=$?
            if [[ $PULL_REQUESTS != true ]]; then push; elif ((code == 4)); then keep_unpushed; fi
            if ((code != 0 || SECONDS >= LAST_START_SECONDS)); then break; fi
          done

          case $code in
            3) echo "::notice::All features pass." ;;
            0 | 124) echo "::notice::This run's time is up. The next run goes on from here." ;;
            *) exit "$code" ;;
          esac

      - name: Write the summary
        id: summary
        if: ${{ !cancelled() && steps.sessions.outcome != 'skipped' }}
        run: lha status | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the commits that could not be pushed
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: lha-unpushed
          path: ${{ runner.temp }}/lha-unpushed.bundle
          if-no-files-found: ignore

      - name: Keep the downloads and the list of alerts
        if: ${{ !cancelled() && steps.sessions.outcome != 'skipped' }}
        uses: actions/cache/save@v4
        with:
          path: |
            ~/.cache/lha
            **/.lha/local/alerts.json
          key: ${{ steps.downloads.outputs.cache-primary-key }}
