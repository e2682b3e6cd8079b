/** Places outside the workspace whose files tools replace as ordinary work, for the default pack's rules. */

export const PLACES = {
  /** In the home: caches, and the state of build tools. */
  caches: [
    '~/.{cache,npm,pnpm-store,yarn,node-gyp,bun,deno,cargo,rustup,gradle,m2,ccache,nuget,conda}/**',
    '~/{go/pkg,go/bin,.config/go/telemetry,.config/configstore,.local/state,.local/share/pnpm,.local/share/uv}/**',
    '~/.{ssh/known_hosts*,gnupg/S.*,gnupg/*.lock,*_history*,zcompdump*,lesshst,viminfo}',
  ],
  /** In the home: version managers' prefixes, and the folders that virtual environments are kept in. */
  toolchains: [
    '~/.{nvm,fnm,volta,nodenv,pyenv,rbenv,rvm,gem,asdf,sdkman,jenv,goenv,ghcup,opam,juliaup,pixi,virtualenvs}/**',
    '~/.local/{share/{mise,fnm,virtualenvs,pipx,gem,mamba},pipx}/**',
    '~/{,.}{anaconda3,miniconda3,miniforge3,mambaforge,micromamba}/**',
  ],
  /** Anywhere: what a package manager or a compiler makes again. */
  generated: ['**/{node_modules,__pycache__,site-packages}/**', '**/{venv,.venv}/{bin,lib,include,share}/**'],
  temporary: ['/{tmp,var/tmp,var/cache,dev/shm,dev/mqueue,run/user,run/lock}{,/**}'],
};
