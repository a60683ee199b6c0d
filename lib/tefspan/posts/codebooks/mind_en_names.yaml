# MIND's orientations by their bare names and subcategories, as its authors ask (Wu et al., arXiv 2609.27165).
dimensions:
  Politics:
    question: Politics
    labels:
      change: "the side of change: Revolutionism (Policy Orientations); Globalism (Diplomatic Strategies)"
      stability: "the side of stability: Reformism (Policy Orientations); Isolationism (Diplomatic Strategies)"
    letters: [C, S]
  Economy:
    question: Economy
    labels:
      change: "the side of change: Free-Market (Economic Models); Equality of Opportunity (Distribution Justice)"
      stability: "the side of stability: Interventionist (Economic Models); Equality of Outcome (Distribution Justice)"
    letters: [C, S]
  Culture:
    question: Culture
    labels:
      change: "the side of change: Ethical Liberalism (Ethical Orientations); Individualism (Value Orientations)"
      stability: "the side of stability: Ethical Conservatism (Ethical Orientations); Collectivism (Value Orientations)"
    letters: [C, S]
  Society:
    question: Society
    labels:
      change: "the side of change: Substantive Justice (Fairness Principles); Progressive Jurisprudence (Judicial Philosophies)"
      stability: "the side of stability: Procedural Justice (Fairness Principles); Conservative Jurisprudence (Judicial Philosophies)"
    letters: [C, S]
  Environment:
    question: Environment
    labels:
      change: "the side of change: Conservation Priority (Sustainability Strategies); Climate Actionism (Climate Stances)"
      stability: "the side of stability: Development Priority (Sustainability Strategies); Climate Skepticism (Climate Stances)"
    letters: [C, S]
  Technology:
    question: Technology
    labels:
      change: "the side of change: Inclusive Sharing (Innovation Models); Technological Libertarianism (Governance Models)"
      stability: "the side of stability: IP Protection (Innovation Models); Technological Regulation (Governance Models)"
    letters: [C, S]
