export { backend, type Column, COLUMNS } from './columns';
export { CONFIGURED_SIGNATURE, type Daemon, isRunning } from './daemon';
export { defaultPack, Lab, type Mode, pack, privateLab, type Session, sharedLab } from './lab';
export type { Done, Puppet, Word } from './puppet';
export { OTHER_USER, USER } from './site';
export { inGuest, until } from './until';
export { ALLOWED, describeRow, PROOF, type Route, routes } from './routes';
export { SENTINEL_POLICY, withAlerts } from './sentinel';
