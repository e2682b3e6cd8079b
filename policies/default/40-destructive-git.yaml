# Guard rails against a slip, not a boundary: a script can do the same without these arguments.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: destructive-git }
spec:
  selector: ['*']
  rules:
    - name: force-push
      when:
        system:
          op: exec
          program: git
          subcommand: push
          # After a fetch, a lease protects nothing. Git takes any start of an option that fits no other.
          args: [['-f', '--force', '--force-w*', '--m*', '+*', 'remote.*.{push=+,mirror}*']]
          exceptArgs: &dryRun ['-n', '--dry-run']
      effect: Ask
      reason: This can erase other people's commits. Push to a new branch, or have the user approve it and try again.

    - name: delete-remote-branch
      when:
        system:
          {
            op: exec,
            program: git,
            subcommand: push,
            args: [['-d', '--de*', '--pru*', ':?*', 'remote.*.push=:?*']],
            exceptArgs: *dryRun,
          }
      effect: Ask
      reason: This deletes a branch or tag for everybody. Have the user approve it, and try again.

    # A lint-staged that the session installed gains nothing from exceptBy, so it is known by its arguments.
    - name: lint-staged-rollback
      when:
        system: { op: exec, program: git, subcommand: reset, args: ['submodule.recurse=false', '--hard', HEAD] }
      effect: Allow
      reason: lint-staged has saved the changes in a stash, and restores them next.

    # Where undo keeps the workspace, these three lose nothing.
    - name: hard-reset
      when:
        system:
          op: exec
          program: git
          subcommand: reset
          args: ['--hard']
          # stash, rebase, worktree and hooks run these commands as steps of their own.
          exceptBy: &git-and-hooks
            - '**/{bin/git,git-core/*}'
            - ${tools.git}
            - '**/{.git/hooks/*,.husky/**,lint-staged/bin/*}'
        condition: { undo: false }
      effect: Ask
      reason: &discards This discards uncommitted work. Use "git stash -u", which can be undone, or have the user approve it and try again.

    - name: forced-clean
      when:
        system:
          {
            op: exec,
            program: git,
            subcommand: clean,
            args: [['-f', '--force']],
            exceptArgs: *dryRun,
            exceptBy: *git-and-hooks,
          }
        condition: { undo: false }
      effect: Ask
      reason: *discards

    - name: checkout-everything
      when:
        system:
          op: exec
          program: git
          subcommand: checkout
          args: [['.', './', ':/']]
          exceptBy: *git-and-hooks
        condition: { undo: false }
      effect: Ask
      reason: *discards
  tests:
    - { undo: true, given: { op: exec, program: git, args: [reset, --hard] }, expect: Allow }
    - { undo: true, given: { op: exec, program: git, args: [clean, -xdf] }, expect: Allow }
    - { given: { op: exec, program: git, args: [-C, app, push, -fu, origin] }, expect: Ask, rule: force-push }
    - { given: { op: exec, program: git, args: [push, origin, +main] }, expect: Ask }
    - { given: { op: exec, program: git, args: [push, --force-with-lease] }, expect: Ask }
    - { given: { op: exec, program: git, args: [push, --force-w] }, expect: Ask }
    - { given: { op: exec, program: git, args: [push, --del, origin, a] }, expect: Ask }
    - { given: { op: exec, program: git, args: [-c, 'remote.origin.push=+a:b', push] }, expect: Ask }
    - { given: { op: exec, program: git, args: [push, --follow-tags, --progress, -u, origin, a] }, expect: Allow }
    - { given: { op: exec, program: git, args: [push, -fn] }, expect: Allow }
    - { given: { op: exec, program: git, args: [push, origin, --delete, a] }, expect: Ask, rule: delete-remote-branch }
    - { given: { op: exec, program: git, args: [push, origin, ':a'] }, expect: Ask }
    - { given: { op: exec, program: git, args: [push, origin, 'a:b'] }, expect: Allow }
    - { given: { op: exec, program: git, args: [log, push, -f] }, expect: Allow }
    - { given: { op: exec, program: git, args: [reset, --hard, HEAD], by: /usr/bin/bash }, expect: Ask }
    - { given: { op: exec, program: git, args: [reset, --hard, -q], by: /usr/bin/git }, expect: Allow }
    - given: { op: exec, program: git, args: [reset, --hard], by: [/usr/bin/dash, '${workspace}/.husky/pre-commit'] }
      expect: Allow
    - given: { op: exec, program: git, args: [-c, submodule.recurse=false, reset, --hard, HEAD], untrusted: true }
      expect: Allow
      rule: lint-staged-rollback
    - { given: { op: exec, program: git, args: [reset, --soft, HEAD~1] }, expect: Allow }
    - { given: { op: exec, program: git, args: [clean, -xdf] }, expect: Ask, rule: forced-clean }
    - { given: { op: exec, program: git, args: [clean, --force, -d], by: /usr/lib/git-core/git }, expect: Allow }
    - { given: { op: exec, program: git, args: [clean, -fdn] }, expect: Allow }
    - { given: { op: exec, program: git, args: [checkout, --, .] }, expect: Ask, rule: checkout-everything }
    - { given: { op: exec, program: git, args: [checkout, --, src/main.c] }, expect: Allow }
