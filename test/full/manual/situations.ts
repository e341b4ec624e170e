import { resolve } from 'node:path';
import { filledVectorTile, pmtilesOf } from '../../support/map-files.ts';

/*
 * What each page takes for granted, by the heading of its examples. `files` are saved and `given` is run before the first
 * example under that heading, or as a list before each in turn. `after` is run after the last. `check` tries an example
 * that is data, which it finds in `$EXAMPLE`.
 */

const KEY = 'midge keygen fleet.key';
const GATEWAY = 'midge gateway --trust fleet.key.pub';
const FLEET = `${KEY}\n${GATEWAY}`;
const deploy = (folder, to) => `midge deploy ${folder} --key fleet.key --to ${to}`;
const until = (command) => `until ${command}; do sleep 0.05; done`;
const api = (path, json) =>
  `curl -sSf -H "Authorization: Bearer $(cat ~/.midge/gateway/api-token)" --json '${json}' http://127.0.0.1:7400/v1/${path}`;

const cable = (near, far) => `socat pty,rawer,link=/dev/${near} pty,rawer,link=/dev/${far} &
  ${until(`test -e /dev/${near} -a -e /dev/${far}`)}`;
const CABLES = `${cable('ttyUSB0', 'ttyS0')}\n${cable('ttyUSB1', 'ttyS1')}`;

const certificate = (name, cert, key) =>
  `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -addext subjectAltName=DNS:${name} -out ${cert} -keyout ${key}`;
const mosquitto = (settings) => `printf 'user root\\nallow_anonymous true\\n${settings}' > mosquitto.conf
  mosquitto -c mosquitto.conf 2> mosquitto.log &
  ${until('grep -q running mosquitto.log')}`;
const TLS_BROKER = `${certificate('broker.example', 'ca.pem', 'ca.key')}
  ${certificate('pi-1', 'pi-1.pem', 'pi-1.key')}
  export MIDGE_MQTT_PASSWORD=password
  ${mosquitto('listener 8883\\ncertfile ca.pem\\nkeyfile ca.key\\n')}`;

const DRIVERS = { check: 'midge device --config $EXAMPLE --data . --mqtt mqtt://localhost --print-unit' };
const BRIDGE = 'MIDGE_MAIL_PASSWORD=password midge gateway --bridge $EXAMPLE --print-unit';
/** The broker keeps this client's messages between calls. */
const LISTEN = 'mosquitto_sub -c -i reader -q 1 --cafile ca.pem -L mqtts://broker.example/home/from/pi-1/thermostat';
const NO_FEATURES = '{ "type": "FeatureCollection", "features": [] }';

export const SITUATIONS = {
  'docs/agents.md': { Timers: { given: FLEET } },

  'docs/bridges.md': {
    'Bridges to other platforms': { given: FLEET },
    'The directory': {
      check: `midge new station
        node -p 'JSON.stringify({ name: "station", version: "1.0.0", ...require("./example.json") })' > station/agent.json
        ${deploy('station', 'gateway')}`,
    },
    KQML: { check: { json: BRIDGE, lisp: 'midge acl --from kqml --to json < $EXAMPLE # => query-ref' } },
    'Mail agents': {
      check: {
        json: BRIDGE,
        // The gateway takes off the secret, and names the sender.
        xml: `sed '1d; s|<receiver>|<sender><agent-identifier><name id="field@mail"/></agent-identifier></sender>&|' $EXAMPLE |
          midge acl --from fipa-xml --to json # => {"celsius":22}`,
      },
    },
    MQTT: {
      given: `${TLS_BROKER}
        midge new thermostat
        echo '{ "name": "thermostat", "version": "1.0.0", "accept": ["*@mqtt"] }' > thermostat/agent.json`,
      check: `midge gateway --bridge $EXAMPLE
        midge sim pi-1 --profile pi
        ${deploy('thermostat', 'pi-1')}
        ${LISTEN} -E`,
      after: `${LISTEN} -C 1 # => setTarget`,
    },
  },

  'docs/console.md': {
    Console: { given: FLEET },
    Maps: {
      files: {
        'valley.pmtiles': pmtilesOf(filledVectorTile('water'), { type: 'mvt' }),
        'shelters.geojson': NO_FEATURES,
        'flood-extent.geojson': NO_FEATURES,
      },
    },
  },

  'docs/control.md': {
    'Try it with no Pi': { given: FLEET },
    'From a blank Pi to a switched relay': {
      given: `gcc -shared -fPIC -o chip.so ${resolve('test/support/fake-gpiochip.c')} -ldl
        export GPIO_FOLDER=$HOME LD_PRELOAD=$HOME/chip.so`,
      after: 'cat 17.log # => low',
    },
    'In an agent': { after: 'midge run sump --io float=true' },
  },

  'docs/drivers.md': {
    Drivers: { ...DRIVERS, after: 'cp example.json pump.json' },
    'Linux sensors and actuators': DRIVERS,
    'serial and nmea': DRIVERS,
    mqtt: {
      given: `${mosquitto('listener 1883\\n')}
        while sleep 0.1; do mosquitto_pub -t zigbee2mqtt/shed -m '{"temperature":12.5}'; mosquitto_pub -t stat/plug/POWER -m ON; done &`,
      check: 'midge io check $EXAMPLE # => 12.5',
      after: 'kill $!',
    },
    program: DRIVERS,
    folder: DRIVERS,
    'Your own driver': {
      given: `node -e 'http.createServer((_, answer) => answer.end("42")).listen(8080, console.log)' > tank.log &
        ${until('test -s tank.log')}`,
      check: 'cp $EXAMPLE tank.json',
      after: 'midge io check tank.json # => 42',
    },
    Simulation: { given: `${FLEET} --mqtt-port 0\nmidge sim pi-1 --profile pi --config pump.json` },
  },

  'docs/embedding.md': { Embedding: { given: KEY } },

  'docs/field.md': {
    'Try it with no phone': {
      given: ['export MIDGE_PASSPHRASE="four quite random words"', until('midge agent state sitrep@palm-1')],
    },
    'Day one': { given: 'midge enroll phone-anna\nmidge new my-forms' },
    'Name, ports and certificate': { given: certificate('relief.example.org', 'fullchain.pem', 'privkey.pem') },
  },

  'docs/forms.md': { Forms: { given: FLEET } },

  'docs/links.md': {
    Links: { given: FLEET },
    Serial: { given: CABLES },
    'Over TCP': { given: 'socat tcp-listen:4001,fork /dev/ttyUSB1 &' },
    'Another broker': { given: TLS_BROKER },
    'Several links': { given: `export MIDGE_MAIL_PASSWORD=password\n${GATEWAY}` },
  },

  'docs/mobility.md': {
    'Agents that move': {
      given: `${FLEET}\nmidge sim pi --count 3 --profile pi --config documents.json`,
      files: { 'documents.json': '{ "calls": { "documents": { "driver": "folder", "path": "." } } }' },
    },
    Operating: { given: deploy('scout', 'pi-1') },
  },

  'docs/operations.md': {
    'Running a gateway': { given: KEY },
    Settings: { given: CABLES },
    'Messages over HTTP': {
      given: `midge sim pi-2 --profile pi\n${deploy('firmware-bundles/status-monitor', 'pi-2')}`,
    },
  },

  'docs/reports.md': {
    Reports: {
      given: `${FLEET}\nfor each in {1..12}; do ${api('reports', '{"kind":"flood","severity":"low","place":"Ford"}')}; done`,
    },
    Reading: {
      check: `keys() { node -p 'Object.keys(JSON.parse(fs.readFileSync(0))).sort()'; }
        diff <(keys < $EXAMPLE) <(midge reports --limit 1 --json | keys)`,
    },
    Alerts: {
      files: { 'one.json': '{ "count": 1 }' },
      given: `${deploy('firmware-bundles/watch', 'gateway')} --as watch-each --config one.json
        for lat in 1 2 3; do midge reports file flood --severity low --position $lat,0; done`,
    },
    Units: { given: `midge sim collar-7 --profile pi\n${deploy('firmware-bundles/status-monitor', 'collar-7')}` },
  },

  'docs/security.md': {
    Security: { given: 'export MIDGE_PASSPHRASE="four quite random words"' },
    'The trust list': { given: 'midge keygen ci.key\nmidge keygen ci-2.key' },
  },

  'docs/updates.md': {
    'Try it': { given: [FLEET, until('midge ls | grep -c online | grep 4')] },
    'In a pipeline': {
      // Without probation, since each wave would take a minute.
      given: `export MIDGE_TOKEN=$(midge token create ci --allow deploy,read)
        export MIDGE_GATEWAY=http://127.0.0.1:7400 MIDGE_KEY=$(cat fleet.key)
        sed -i s/2.0.0/3.0.0/ counter/agent.json
        midge() { command midge "$@" --probation 0s; }`,
      after: 'unset MIDGE_TOKEN MIDGE_GATEWAY MIDGE_KEY midge',
    },
    'No room': {
      given: `midge sim palm-1 --baud 1000000
        midge new survey
        midge build survey --key fleet.key
        midge build firmware-bundles/sitrep --key fleet.key
        ${deploy('sitrep.midge', 'palm-1')}`,
    },
    'midge dev': { given: 'sed -i s/3.0.0/4.0.0/ counter/agent.json' },
  },
};
