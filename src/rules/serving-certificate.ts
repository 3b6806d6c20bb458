/**
 * On a Node: the authority, in PEM, of the certificate that the node's server shows. A node can write only its own
 * Node, so the API server can trust this without anyone having to vouch for the node's addresses.
 */
export const SERVING_CERTIFICATE_ANNOTATION = "flotilla.dev/serving-certificate";
