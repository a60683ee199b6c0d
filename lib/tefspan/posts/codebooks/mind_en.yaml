# MIND's dimensions and orientations (Wu et al., arXiv 2609.27165). The descriptions are model-written.
dimensions:
  Politics:
    question: Does the text favour political change or political stability?
    labels:
      change: "Revolutionism: the system must be broken with and rebuilt. Or globalism: countries should open up and work together."
      stability: "Reformism: the system should be improved step by step. Or isolationism: a country should look after itself and keep out of others' affairs."
    letters: [C, S]
  Economy:
    question: Does the text favour economic change or economic stability?
    labels:
      change: "Free market: competition and private choice should steer the economy. Or equality of opportunity: a fair start matters, and rewards may differ."
      stability: "Interventionist: the state should steer and support the economy. Or equality of outcome: wealth should be shared out to narrow the gaps."
    letters: [C, S]
  Culture:
    question: Does the text favour cultural change or cultural stability?
    labels:
      change: "Ethical liberalism: people may choose their own morals and ways of life. Or individualism: a person's own freedom and goals come first."
      stability: "Ethical conservatism: inherited morals and customs should be kept. Or collectivism: the group and one's duty to it come first."
    letters: [C, S]
  Society:
    question: Does the text favour social change or social stability?
    labels:
      change: "Substantive justice: fairness is judged by the result. Or progressive jurisprudence: the law should move with the times."
      stability: "Procedural justice: fairness means the same rules and due process for all. Or conservative jurisprudence: the law should keep to its text and precedent."
    letters: [C, S]
  Environment:
    question: Does the text favour change or stability on the environment?
    labels:
      change: "Conservation priority: protecting nature comes before growth. Or climate actionism: warming calls for strong action now."
      stability: "Development priority: growth and jobs come before protecting nature. Or climate skepticism: warming, or the case for acting on it, is doubted."
    letters: [C, S]
  Technology:
    question: Does the text favour change or stability on technology?
    labels:
      change: "Inclusive sharing: knowledge and tools should be open to all. Or technological libertarianism: innovation should be left free."
      stability: "IP protection: creators' rights to their work should be guarded. Or technological regulation: the risks of technology call for rules and oversight."
    letters: [C, S]
