# A dimension for each task of the chapter apply/both. All are model-written, and were fixed before any run.
dimensions:
  schools:
    question: Is this statement about education?
    labels:
      "yes": The statement is about schools, teachers, students or universities.
      "no": The statement is about some other subject.
  gwsd:
    question: What does the sentence imply about the danger of global warming?
    labels:
      agree: The sentence treats global warming as real and serious.
      neutral: The sentence gives no view on how serious global warming is.
      disagree: The sentence plays down global warming or casts doubt on it.
  semeval:
    question: Where does the author of the tweet stand on "{topic}"?
    labels:
      favor: The author supports {topic}.
      against: The author opposes {topic}.
      none: The author shows no position on {topic}.
  news:
    question: In which section of a newspaper does this item belong?
    labels:
      world: The item reports on politics, conflict or events abroad.
      sport: The item reports on games, teams or athletes.
      business: The item reports on firms, trade or finance.
      science: The item reports on research, computers or the internet.
  vast:
    question: Where does the commenter stand on "{topic}"?
    labels:
      supportive: The commenter approves of {topic}.
      opposed: The commenter disapproves of {topic}.
  imdb:
    question: What is the reviewer's verdict on the film?
    labels:
      positive: The reviewer thinks that the film is good.
      negative: The reviewer thinks that the film is bad.
  xstance:
    question: A candidate was asked "{topic}" Which answer does the comment explain?
    labels:
      favor: The candidate agrees with the proposal.
      against: The candidate rejects the proposal.
  policy:
    question: Which area of policy does the president speak of?
    labels:
      macroeconomics: The statement is about the national economy, prices, taxes, spending or the deficit.
      civil_rights: The statement is about equal rights, discrimination or personal freedoms.
      health: The statement is about medical care, health insurance or illness.
      agriculture: The statement is about farmers, crops or food production.
      labor: The statement is about workers, unions, wages or training for jobs.
      education: The statement is about schools, teachers, students or universities.
      environment: The statement is about pollution, clean air and water, or protecting nature.
      energy: The statement is about oil, gas, electricity or other sources of energy.
      immigration: The statement is about immigrants, refugees or citizenship.
      transportation: The statement is about roads, railways, airlines or shipping.
      law_and_crime: The statement is about crime, drugs, the police, the courts or family law.
      social_welfare: The statement is about help for the poor, the old or the disabled.
      housing: The statement is about homes, cities or the renewal of communities.
      domestic_commerce: The statement is about banks, small firms, consumers or the regulation of business.
      defense: The statement is about the armed forces, weapons, military alliances or war.
      technology: The statement is about science, space or communications.
      foreign_trade: The statement is about exports, imports, tariffs or trade agreements.
      international_affairs: The statement is about diplomacy, foreign aid or relations with other countries.
      government_operations: The statement is about how the government, its agencies or elections are run.
      public_lands: The statement is about national parks, public land, water projects or territories.
      culture: The statement is about the arts or cultural life.
      other: The statement is a greeting, a story or general rhetoric, and names no policy.
  speeches:
    question: How will the speaker vote on the bill?
    labels:
      support: The speaker wants the bill to pass.
      oppose: The speaker wants the bill to be defeated.
  hotels:
    question: 住客觉得这家酒店怎么样？
    labels:
      positive: 住客认为这家酒店好。
      negative: 住客认为这家酒店差。
