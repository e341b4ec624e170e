import static java.nio.charset.StandardCharsets.UTF_8;

import jade.content.lang.sl.SimpleSLTokenizer;
import jade.core.*;
import jade.core.Runtime;
import jade.core.behaviours.*;
import jade.domain.*;
import jade.domain.FIPAAgentManagement.*;
import jade.lang.acl.*;
import jade.proto.*;
import jade.wrapper.AgentContainer;
import java.util.*;

/**
 * A JADE platform on loopback, for the tests and the benchmark.
 * Arguments: ROLE NAME MAIN_PORT HTTP_PORT OTHER_PLATFORM OTHER_URL. The role is "trial", "names", "serve" or "return".
 */
public class Platform {
  static final int PAIRS = 50;
  static final List<String> NAMES = List.of(
      "Book Buyer 2", "2nd", "#1", "-x", "a(b)", "say \"hi\"", "R&D <lab>", "a&b;", "me@home", "50%20", "c:\\d", "Jos\u00e9",
      "\u4e01\u6e29");
  static String otherPlatform, otherUrl;
  static final java.util.concurrent.atomic.AtomicLong returns = new java.util.concurrent.atomic.AtomicLong();

  public static void main(String[] args) throws Exception {
    otherPlatform = args[4];
    otherUrl = args[5];
    Profile profile = new ProfileImpl("127.0.0.1", Integer.parseInt(args[2]), args[1]);
    profile.setParameter("local-host", "127.0.0.1");
    profile.setParameter("local-port", args[2]);
    profile.setParameter("detect-main", "false");
    profile.setParameter("jade_imtp_leap_JICP_JICPServer_acceptlocalhostonly", "true");
    profile.setParameter("mtps", "jade.mtp.http.MessageTransportProtocol(http://127.0.0.1:" + args[3] + "/acc)");
    // JADE joins messages that queue for one agent, and then cannot send them to another platform.
    if (args[0].equals("names")) profile.setParameter("jade_core_messaging_MessageManager_enablemultipledelivery", "false");
    AgentContainer container = Runtime.instance().createMainContainer(profile);
    if (args[0].equals("names")) {
      for (String name : NAMES) container.acceptNewAgent(name, new Greeter()).start();
      return;
    }
    if (args[0].equals("trial")) {
      container.acceptNewAgent("seller", new Seller()).start();
      container.acceptNewAgent("probe", new Probe()).start();
      return;
    }
    for (int pair = 0; pair < PAIRS; pair++)
      container.acceptNewAgent("rally-" + pair, new Rally(args[0].equals("serve"))).start();
    System.out.println("ready");
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); )
      System.out.println("returns " + lines.nextLine() + " " + returns.get() + ";");
  }

  static AID abroad(String name) {
    AID agent = new AID(name + "@" + otherPlatform, AID.ISGUID);
    agent.addAddresses(otherUrl);
    return agent;
  }

  static ACLMessage message(int performative, AID receiver, String content) {
    ACLMessage message = new ACLMessage(performative);
    message.addReceiver(receiver);
    message.setContent(content);
    message.setConversationId(UUID.randomUUID().toString());
    return message;
  }

  static DFAgentDescription offering(String type, AID agent) {
    ServiceDescription service = new ServiceDescription();
    service.setType(type);
    if (agent != null) service.setName("by road");
    DFAgentDescription description = new DFAgentDescription();
    description.setName(agent);
    description.addServices(service);
    return description;
  }

  /** Answers each request, and follows each answer with the next request. */
  public static class Rally extends Agent {
    final boolean serves;

    Rally(boolean serves) {
      this.serves = serves;
    }

    protected void setup() {
      if (serves) send(message(ACLMessage.REQUEST, abroad(getLocalName()), "(read temperature)"));
      addBehaviour(new CyclicBehaviour() {
        public void action() {
          ACLMessage message = blockingReceive();
          if (message.getPerformative() == ACLMessage.FAILURE) throw new IllegalStateException(message.getContent());
          ACLMessage reply = message.createReply();
          reply.setPerformative(serves ? ACLMessage.REQUEST : ACLMessage.INFORM);
          reply.setContent(message.getContent());
          returns.incrementAndGet();
          send(reply);
        }
      });
    }
  }

  /** Writes to the shop, in the wrong case, prints what the shop calls it, and then answers with its own name. */
  public static class Greeter extends Agent {
    protected void setup() {
      ACLMessage hello = message(ACLMessage.REQUEST, abroad("SHOP.Palm-1"), "hello");
      sendInUtf8(hello);
      ACLMessage answer = blockingReceive(MessageTemplate.MatchConversationId(hello.getConversationId()));
      System.out.println("known as " + Base64.getEncoder().encodeToString(answer.getContent().getBytes(UTF_8)));
      addBehaviour(new CyclicBehaviour() {
        public void action() {
          sendInUtf8(answer(blockingReceive(), ACLMessage.INFORM, getLocalName()));
        }
      });
    }

    void sendInUtf8(ACLMessage message) {
      message.setDefaultEnvelope();
      message.getEnvelope().setPayloadEncoding("UTF-8");
      send(message);
    }
  }

  /** Bids 5 for anything. */
  public static class Seller extends Agent {
    protected void setup() {
      try {
        DFService.register(this, offering("haul", getAID()));
      } catch (FIPAException error) {
        throw new IllegalStateException(error);
      }
      addBehaviour(new ContractNetResponder(this, MessageTemplate.MatchPerformative(ACLMessage.CFP)) {
        protected ACLMessage handleCfp(ACLMessage cfp) {
          return answer(cfp, ACLMessage.PROPOSE, "5");
        }

        protected ACLMessage handleAcceptProposal(ACLMessage cfp, ACLMessage bid, ACLMessage acceptance) {
          return answer(acceptance, ACLMessage.INFORM, "hauled by JADE");
        }
      });
    }
  }

  static ACLMessage answer(ACLMessage question, int performative, String content) {
    ACLMessage reply = question.createReply();
    reply.setPerformative(performative);
    reply.setContent(content);
    return reply;
  }

  /** Goes through the trials, and prints what came of each. */
  public static class Probe extends Agent {
    final AID sensor = abroad("sensor.palm-1"), df = abroad("df");

    protected void setup() {
      try {
        requests();
        directories();
        contractNet();
      } catch (Exception error) {
        error.printStackTrace();
        System.exit(1);
      }
    }

    void say(String trial, Object outcome) {
      System.out.println("trial " + trial + ": " + outcome);
    }

    ACLMessage next(ACLMessage question) {
      return blockingReceive(MessageTemplate.MatchConversationId(question.getConversationId()));
    }

    ACLMessage ask(ACLMessage question) {
      send(question);
      return next(question);
    }

    ACLMessage setLevel(int level) {
      ACLMessage request = message(ACLMessage.REQUEST, sensor, "{\"action\":\"set\",\"args\":{\"level\":" + level + "}}");
      request.setLanguage("json");
      return ask(request);
    }

    void requests() throws Exception {
      ACLMessage reply = setLevel(7);
      say("request", reply.getSender().getName() + " " + reply.getContent());
      String text = ask(message(ACLMessage.QUERY_REF, sensor, "text")).getContent();
      say("text", text.equals(" \"caf\u00e9\" \u6e29 \ud83c\udf21\r\n\\"));
      ACLMessage binary = message(ACLMessage.QUERY_REF, sensor, null);
      binary.setByteSequenceContent(new byte[] {0, 13, 10, -1});
      say("bytes", Arrays.toString(ask(binary).getByteSequenceContent()));
      ACLMessage failure = ask(message(ACLMessage.REQUEST, abroad("nobody"), "hello"));
      // JADE's getFailedReceiver serves only its own AMS, but reads the content in this way.
      String error = failure.getContent().split("MTS-error \\(")[1];
      say("unknown", failure.getSender().getName() + " " + AMSService.parseAID(new SimpleSLTokenizer(error)).getName());
      ACLMessage subscription = message(ACLMessage.SUBSCRIBE, sensor, null);
      String agreement = ACLMessage.getPerformative(ask(subscription).getPerformative());
      String first = next(subscription).getContent();
      setLevel(8);
      say("subscription", agreement + " " + first + " " + next(subscription).getContent());
    }

    void directories() throws FIPAException {
      SearchConstraints all = new SearchConstraints();
      all.setMaxResults(-1L);
      say("search", DFService.search(this, df, offering("haul", null), all)[0].getName().getName());
      say("ams", AMSService.search(this, abroad("ams"), new AMSAgentDescription(), all).length);
      ACLMessage subscription = DFService.createSubscriptionMessage(this, df, offering("audit", null), all);
      send(subscription);
      DFAgentDescription own = offering("audit", getAID());
      own.setLeaseTime(new Date(System.currentTimeMillis() + 1500));
      say("lease", DFService.register(this, df, own).getLeaseTime().equals(own.getLeaseTime()));
      for (String trial : List.of("registered", "lapsed")) {
        DFAgentDescription seen = DFService.decodeNotification(next(subscription).getContent())[0];
        say(trial, seen.getName().getName() + " " + seen.getAllServices().hasNext());
      }
    }

    void contractNet() {
      ACLMessage cfp = message(ACLMessage.CFP, sensor, "haul");
      cfp.addReceiver(new AID("seller", AID.ISLOCALNAME));
      cfp.setProtocol(FIPANames.InteractionProtocol.FIPA_CONTRACT_NET);
      cfp.setReplyByDate(new Date(System.currentTimeMillis() + 20_000));
      addBehaviour(new ContractNetInitiator(this, cfp) {
        @SuppressWarnings({"rawtypes", "unchecked"})
        protected void handleAllResponses(Vector responses, Vector acceptances) {
          List<ACLMessage> bids = new ArrayList<ACLMessage>(responses);
          bids.sort(Comparator.comparing(ACLMessage::getContent));
          say("bids", bids.stream().map(ACLMessage::getContent).toList());
          for (ACLMessage bid : bids)
            acceptances.add(answer(bid, bid == bids.get(0) ? ACLMessage.ACCEPT_PROPOSAL : ACLMessage.REJECT_PROPOSAL, null));
        }

        protected void handleInform(ACLMessage result) {
          say("contract", result.getContent());
        }
      });
    }
  }
}
