/** Where distributions put the programs that the default and built-in rules name. Rules see resolved paths. */

/** Only root installs here. Any user can add to a Nix store or to Homebrew, so their programs earn no trust. */
const SYSTEM = '/usr/{,local/}';

/** Fedora has a folder for each version of Node, and openSUSE an npm for each. */
const NODE_PACKAGES = '{node_modules,node_modules_[0-9][0-9],share/nodejs}';

export const TOOL_PATHS = {
  ssh: [`${SYSTEM}bin/ssh{,-add,-keygen}`],
  gh: [`${SYSTEM}bin/gh`],
  git: [`${SYSTEM}{bin/git,lib/git{,-core}/*,libexec/git{,-core}/*}`],
  gpgAgent: [`${SYSTEM}bin/gpg-agent`],
  bwrap: [`${SYSTEM}bin/bwrap`],
  npm: [`**/${NODE_PACKAGES}/{npm,npm[0-9][0-9],pnpm,yarn,corepack}/{bin,dist}/*`],
  // Where a system has two sets of core utilities, `rm` is a link to one of these.
  rm: ['**/{rm,gnurm,rm.coreutils,uu-rm,uu_rm}'],
};
