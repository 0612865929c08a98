/*
 * The two ends of TLS that `jailbox box verify` tries the broker with. They are
 * here because no other program of a box loads OpenSSL. Neither sees a real
 * key.
 */
#ifndef JBX_BROKER_DECOY_H
#define JBX_BROKER_DECOY_H

/*
 * decoy HOST KEY: write a new CA's certificate to IPC_FD. Then answer each
 * request on LISTEN_FD with itself, under the status 200 if it holds KEY.
 */
int decoy_main(int argc, char **argv);

/* ask HOST REQUEST: send it on descriptor 3, trust anyone, print the answer. */
int ask_main(int argc, char **argv);

#endif
