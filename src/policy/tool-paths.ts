/**
 * The programs that the default and built-in rules name. Rules see resolved paths. One that is known by its name alone may be
 * installed anywhere, and earns no trust if a session wrote it.
 */

/** Only root installs here. */
const SYSTEM = '/usr/{,local/}';

/** Fedora has a folder for each version of Node, and openSUSE an npm for each. */
const NODE_PACKAGES = '{node_modules,node_modules_[0-9][0-9],share/nodejs}';
const NPM = `**/${NODE_PACKAGES}/{npm,npm[0-9][0-9],pnpm,yarn,corepack}/{bin,dist}/*`;

export const TOOL_PATHS = {
  ssh: ['**/ssh{,-add,-keygen}'],
  gh: ['**/{gh,.gh-wrapped}'],
  git: ['**/{bin/git,git-core/*}', `${SYSTEM}{lib,libexec}/git/*`],
  gpgAgent: ['**/gpg-agent'],
  bwrap: [`${SYSTEM}bin/bwrap`],
  npm: [NPM],
  // Bun and Deno also run scripts, so only the rule on the registry's token trusts these.
  nodeInstallers: [NPM, '**/{bun,bun.exe,deno,pnpm,pnpm.cjs,yarn,yarn.js,.yarn/releases/*}'],
  // Where a system has two sets of core utilities, `rm` is a link to one of these.
  rm: ['**/{rm,gnurm,rm.coreutils,uu-rm,uu_rm}'],
};
