dimensions:
  opinion:
    question: 作者对这家酒店的评价是正面还是负面？
    labels:
      positive: 作者对酒店满意。
      negative: 作者对酒店不满意。
