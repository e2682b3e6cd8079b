# What no undo reaches. The rules on commands are guard rails against a slip, not a boundary: a script can do the same without these arguments.
apiVersion: security.boanlab.com/v1
kind: AgentKnoxPolicy
metadata: { name: irreversible }
spec:
  selector: ['*']
  last: true
  rules:
    - name: other-processes
      when:
        system: { op: kill, preexisting: true }
      effect: Block
      reason: This session did not start that process. Ask the user to stop it.

    - name: publish
      when:
        system:
          op: exec
          program: [npm, pnpm, yarn, bun, deno, jsr, lerna, changeset, cargo, uv, poetry, pdm, hatch, flit, vsce]
          subcommand: [publish, unpublish, yank]
          exceptArgs: &harmless ['--dry-run', '--dry-run={true,client,server}', '--dryrun', '--help', help]
      effect: Ask
      reason: &published A published version cannot be taken back. Have the user approve it, and try again.

    - name: publish
      when:
        system:
          op: exec
          program: [twine, gem, docker, podman, helm, mvn, mvnw]
          subcommand: [upload, push, yank, deploy]
          exceptArgs: *harmless
      effect: Ask
      reason: *published

    - name: publish
      when:
        system:
          op: exec
          program: [yarn, dotnet, gh, cargo]
          argsPrefix: [[npm, nuget, release, '+*'], [publish, push, create, yank]]
          exceptArgs: *harmless
      effect: Ask
      reason: *published

    - name: publish
      when:
        system:
          { op: exec, program: [gradle, gradlew], args: [['{,*:}publish', publishPlugins]], exceptArgs: *harmless }
      effect: Ask
      reason: *published

    - name: destroy-infrastructure
      when:
        system:
          op: exec
          program: [terraform, tofu, terragrunt, pulumi, cdk, cdktf]
          args: [[destroy, '-{,-}destroy{,=true}', down]]
          exceptArgs: [plan, preview, '--preview-only', '-{,-}help']
      effect: Ask
      reason: &destroys This destroys something outside this machine, which no undo brings back. Have the user approve it, and try again.

    # An apply that nobody reviews destroys whatever has left the configuration.
    - name: destroy-infrastructure
      when:
        system: { op: exec, program: [terraform, tofu, terragrunt], args: [apply, '-{,-}auto-approve{,=true}'] }
      effect: Ask
      reason: *destroys

    - name: destroy-infrastructure
      when:
        system:
          op: exec
          program:
            [kubectl, oc, helm, eksctl, gcloud, gsutil, az, aws, doctl, fly, flyctl, heroku, railway, wrangler, sam]
          args: [['delete{,-*}', 'terminate-*', '{,*:}destroy', uninstall, rm, rb, '--delete', 'pg:reset']]
          exceptArgs: *harmless
      effect: Ask
      reason: *destroys

    - name: destroy-infrastructure
      when:
        system: { op: exec, program: gh, argsPrefix: [[repo, release, issue, secret], delete], exceptArgs: *harmless }
      effect: Ask
      reason: *destroys

    - name: destroy-infrastructure
      when:
        system: { op: exec, program: gh, subcommand: api, args: [['{,-X,--method=}{DELETE,delete}']] }
      effect: Ask
      reason: *destroys

    - name: drop-remote-data
      when:
        system:
          op: exec
          program: [psql, mysql, mariadb, mongosh]
          args:
            - &remote ['-h*', '--host*', '*://*', '*host=*']
            - ['*{DROP,drop,Drop,TRUNCATE,truncate,Truncate} *', '*.drop{,Database}(*']
          exceptArgs: &local
            - '{,-h,--host=}{localhost,127.0.0.1,::1}'
            - '{-h,--host=}/*'
            - '*{/,@,host=}{localhost,127.0.0.1}{,[/: ]*}'
            - '*:///*'
      effect: Ask
      reason: &remoteData This database is not on this machine, and no undo brings its tables back. Have the user approve it, and try again.

    - name: drop-remote-data
      when:
        system: { op: exec, program: dropdb, args: [*remote], exceptArgs: *local }
      effect: Ask
      reason: *remoteData
  tests:
    - { given: { op: kill }, expect: Block, rule: other-processes }
    - { given: { op: kill, preexisting: false }, expect: Allow }
    - { given: { op: exec, program: cargo, args: [+stable, publish] }, expect: Ask }
    - { given: { op: exec, program: npm, args: [publish, --access, public] }, expect: Ask, rule: publish }
    - { given: { op: exec, program: npm, args: [publish, --dry-run] }, expect: Allow }
    - { given: { op: exec, program: npm, args: [install, publish] }, expect: Allow }
    - { given: { op: exec, program: twine, args: [upload, dist/a.whl] }, expect: Ask }
    - { given: { op: exec, program: yarn, args: [npm, publish] }, expect: Ask }
    - { given: { op: exec, program: gradlew, args: [':lib:publish'] }, expect: Ask }
    - { given: { op: exec, program: gradlew, args: [publishToMavenLocal] }, expect: Allow }
    - {
        given: { op: exec, program: terraform, args: [-chdir=prod, destroy] },
        expect: Ask,
        rule: destroy-infrastructure,
      }
    - { given: { op: exec, program: tofu, args: [apply, -auto-approve] }, expect: Ask }
    - { given: { op: exec, program: terraform, args: [plan, -destroy] }, expect: Allow }
    - { given: { op: exec, program: kubectl, args: [-n, prod, delete, ns, shop] }, expect: Ask }
    - { given: { op: exec, program: kubectl, args: [delete, -f, a.yaml, --dry-run=client] }, expect: Allow }
    - { given: { op: exec, program: kubectl, args: [get, pods] }, expect: Allow }
    - { given: { op: exec, program: aws, args: [rds, delete-db-instance] }, expect: Ask }
    - { given: { op: exec, program: aws, args: [s3, sync, ., 's3://a', --delete] }, expect: Ask }
    - { given: { op: exec, program: gh, args: [repo, delete, a/b] }, expect: Ask }
    - { given: { op: exec, program: gh, args: [api, -X, DELETE, repos/a/b/git/refs/heads/c] }, expect: Ask }
    - given: { op: exec, program: psql, args: [-h, db.example, -c, DROP TABLE users] }
      expect: Ask
      rule: drop-remote-data
    - { given: { op: exec, program: psql, args: ['postgres://a@db.example/b', -c, truncate users] }, expect: Ask }
    - { given: { op: exec, program: psql, args: ['postgres://localhost.example/b', -c, drop table a] }, expect: Ask }
    - { given: { op: exec, program: psql, args: ['postgres://a@localhost:5432/b', -c, drop table a] }, expect: Allow }
    - { given: { op: exec, program: psql, args: [-h, localhost, -c, DROP TABLE users] }, expect: Allow }
    - { given: { op: exec, program: psql, args: [-c, DROP TABLE users] }, expect: Allow }
    - { given: { op: exec, program: psql, args: [-h, db.example, -c, SELECT 1] }, expect: Allow }
    - { given: { op: exec, program: dropdb, args: [--host=db.example, shop] }, expect: Ask }
