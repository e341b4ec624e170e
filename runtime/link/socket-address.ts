/*
 * A gateway cannot read a hello that was meant for another, and so cannot refuse it. So a phone names the gateway that it
 * wants in the address of its WebSocket. The answer is only advice: it is the handshake that proves who is there.
 */

/** The query parameter that holds the fingerprint of the gateway's key. */
export const WANTED_GATEWAY = 'gateway';
/** The code with which any other gateway closes the socket. RFC 6455 leaves 4000 to 4999 to applications. */
export const ANOTHER_GATEWAY = 4001;
