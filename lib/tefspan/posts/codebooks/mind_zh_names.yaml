# MIND's orientations by their bare names and subcategories, as its authors ask (Wu et al., arXiv 2609.27165).
dimensions:
  Politics:
    question: 政治
    labels:
      change: "变革一方：革命主义（政策导向）；全球主义（外交战略）"
      stability: "稳定一方：改良主义（政策导向）；孤立主义（外交战略）"
    letters: [C, S]
  Economy:
    question: 经济
    labels:
      change: "变革一方：市场自由（经济模式）；机会平等（分配正义）"
      stability: "稳定一方：国家干预（经济模式）；结果平等（分配正义）"
    letters: [C, S]
  Culture:
    question: 文化
    labels:
      change: "变革一方：伦理自由（道德取向）；个人主义（社会价值）"
      stability: "稳定一方：伦理保守（道德取向）；集体主义（社会价值）"
    letters: [C, S]
  Society:
    question: 社会
    labels:
      change: "变革一方：结果公正（公正理念）；进步法理（法律取向）"
      stability: "稳定一方：程序正义（公正理念）；保守法理（法律取向）"
    letters: [C, S]
  Environment:
    question: 生态文明
    labels:
      change: "变革一方：保护优先（发展取向）；气候行动（气候立场）"
      stability: "稳定一方：发展优先（发展取向）；气候怀疑（气候立场）"
    letters: [C, S]
  Technology:
    question: 科技
    labels:
      change: "变革一方：普惠共享（创新模式）；技术自由（风险治理）"
      stability: "稳定一方：知识产权保护（创新模式）；技术监管（风险治理）"
    letters: [C, S]
