/** In every list below, any one entry will do. An absent field constrains nothing. */
export interface Selector {
  agents: string[];
  users?: string[];
  groups?: string[];
  workspaces?: string[];
}
