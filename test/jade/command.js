import { resolve } from 'node:path';

/** The arguments for `java` that run Platform.java, which explains its own. */
export const jadeArguments = (...args) => [
  // JADE 4.6.0 closes every incoming connection without this.
  '--add-exports=java.xml/com.sun.org.apache.xerces.internal.jaxp=ALL-UNNAMED',
  `--class-path=${process.env.JADE_JAR.split(':')
    .map((jar) => resolve(jar))
    .join(':')}`,
  resolve('test/jade/Platform.java'),
  ...args.map(String),
];
