/** What a caller may do: by its certificate or, without TLS, by the user who holds its end of the connection. */
import type { PeerCertificate } from 'node:tls';
import { type Caller, OVERSEERS } from '../control/access';
import { Refusal } from '../model/refusal';

/** The organisational unit of a certificate that may read. Any other is a host's. */
const READER = 'agentknox-reader';

const denied = (message: string): Refusal => new Refusal('forbidden', message);

/** Node gives a list where the subject repeats a field. */
const values = (field: string | string[] | undefined): string[] => [field ?? []].flat();

const isReader = (certificate: PeerCertificate): boolean => values(certificate.subject?.OU).includes(READER);

export function checkReader(certificate: PeerCertificate | undefined): void {
  if (!certificate || !isReader(certificate)) {
    throw denied(`a host's certificate may only ingest. Reading needs one with OU=${READER}`);
  }
}

/** A host has one name, its common name, so that no two certificates of a fleet can speak for each other. */
export function checkSender(certificate: PeerCertificate | undefined, source: string): void {
  if (!certificate || isReader(certificate)) throw denied("a reader's certificate may not ingest");
  const names = values(certificate.subject?.CN);
  if (names.length !== 1 || names[0] !== source) {
    throw denied(`the certificate is for "${names.join()}", not "${source.slice(0, 256)}". Set nodeName to its CN`);
  }
}

/** The store holds every user's sessions, so it is for those who see them all at a daemon, and for its own user. */
export function checkPlainCaller({ uid, seesAll }: Caller): void {
  if (seesAll || (uid !== undefined && uid === process.getuid?.())) return;
  throw denied(
    `only root, the group ${OVERSEERS} and the user that runs this aggregator may use it without a certificate`,
  );
}
