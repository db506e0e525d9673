refund:
  type: noul
  instructions: Does the customer want a refund?
team:
  type: choice
  instructions: What is the customer's problem about?
  criteria: [billing, shipping, technical support]
mood:
  type: score
  instructions: How does the customer feel?
  criteria: [happy, neutral, angry]
customer:
  type: text
  instructions: What is the customer's name?
amount:
  type: number
  instructions: How much money is mentioned?
day:
  type: date
  instructions: On what date did it happen?
