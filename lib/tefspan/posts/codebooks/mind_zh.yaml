# MIND's dimensions and orientations (Wu et al., arXiv 2609.27165). The descriptions are model-written.
dimensions:
  Politics:
    question: 在政治上，文本倾向变革还是稳定？
    labels:
      change: "革命主义：应当打破现有体制并重建。或全球主义：各国应当开放合作。"
      stability: "改良主义：应当在现有体制内逐步改进。或孤立主义：国家应当先顾自己，少介入他国事务。"
    letters: [C, S]
  Economy:
    question: 在经济上，文本倾向变革还是稳定？
    labels:
      change: "市场自由：经济应由竞争和个人选择来引导。或机会平等：起点要公平，回报可以不同。"
      stability: "国家干预：国家应当调控和扶持经济。或结果平等：应当通过再分配缩小差距。"
    letters: [C, S]
  Culture:
    question: 在文化上，文本倾向变革还是稳定？
    labels:
      change: "伦理自由：人们可以自行选择道德观念和生活方式。或个人主义：个人的自由和目标优先。"
      stability: "伦理保守：应当守住传统道德和习俗。或集体主义：集体以及对集体的责任优先。"
    letters: [C, S]
  Society:
    question: 在社会问题上，文本倾向变革还是稳定？
    labels:
      change: "结果公正：是否公正要看结果。或进步法理：法律应当随时代而变。"
      stability: "程序正义：公正在于规则一致、程序正当。或保守法理：法律应当遵循条文和先例。"
    letters: [C, S]
  Environment:
    question: 在生态文明上，文本倾向变革还是稳定？
    labels:
      change: "保护优先：保护自然先于经济增长。或气候行动：应当立即大力应对气候变暖。"
      stability: "发展优先：增长和就业先于保护自然。或气候怀疑：怀疑气候变暖或应对它的必要。"
    letters: [C, S]
  Technology:
    question: 在科技上，文本倾向变革还是稳定？
    labels:
      change: "普惠共享：知识和工具应当向所有人开放。或技术自由：创新不应受到束缚。"
      stability: "知识产权保护：应当保障创作者对成果的权利。或技术监管：技术的风险需要规则和监督。"
    letters: [C, S]
