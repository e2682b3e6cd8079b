/** Where users and repositories keep policies of their own. */

/** Below a home. */
export const USER_SETTINGS = '.config/agentknox';
export const USER_FOLDER = `${USER_SETTINGS}/policies`;
export const TRUST_FILE = `${USER_SETTINGS}/trusted.json`;

/** Below a workspace. */
export const REPOSITORY_FOLDER = '.agentknox';
