/** The settings of git whose value names a program, or a file of more settings. `*` is a name that the user chose. */
const KEYS = [
  'core.{fsmonitor,hookspath,sshcommand,editor,pager,askpass,gitproxy,alternaterefscommand}',
  'credential.{,*.}helper',
  'diff.{external,*.command,*.textconv}',
  'filter.*.{clean,smudge,process}',
  'merge.*.driver',
  '{difftool,mergetool,browser,man,guitool,trailer}.*.{cmd,path,command}',
  'gpg.{,*.}program',
  'remote.*.{uploadpack,receivepack,vcs}',
  '{include,includeif.*}.path',
  '{sequence.editor,interactive.difffilter,init.templatedir,uploadpack.packobjectshook,protocol.ext.allow}',
  'pager.*',
  'hook.*.command',
];

/** Git ignores the case of a key's letters. */
export const GIT_PROGRAM_KEYS = KEYS.map((key) =>
  key.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`),
);
