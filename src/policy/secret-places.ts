/** The files of a project that hold secrets, and the programs that only show or send a file. */

/** A name may have no folder before it, or renaming any folder of that name would take a file out of a rule's reach. */
export const SECRET_PLACES = {
  /** These are taken to hold secrets until the daemon has seen that they do not. */
  files: ['**/{.env{.,_,-,~}*,*.env,.envrc,.envrc.*,.dev.vars,.dev.vars.*,master.key,*.tfstate,*.tfstate.backup}'],
  /** These often hold none, so only what is in them counts. */
  candidates: [
    '**/*.{pem,key,tfvars}',
    '**/id_{rsa,dsa,ecdsa,ed25519}',
    '**/{,.}{credentials,secret,secrets,token}.{json,yaml,yml,toml,txt}',
    '**/{.npmrc,.yarnrc.yml,.netrc,.pypirc,kubeconfig,*.kubeconfig}',
  ],
  examples: ['**/.env{.,_,-}{example,sample,template,dist,defaults}', '**/{example,sample,template}.env'],
};

/** Ubuntu has two sets of core utilities, and the plain name is a link to one of the others. */
const VIEWERS = '**/{,gnu,uu-,uu_}{cat,tac,head,tail,nl,od,base32,base64}';

export const PLAIN_TOOLS = {
  viewers: [VIEWERS, '**/{less,more,most,bat,batcat,xxd,hexdump,strings,*-strings,rev}'],
  senders: ['**/{curl,wget,wget2,nc,nc.*,ncat,netcat,socat,socat1,telnet,scp,sftp}'],
};
