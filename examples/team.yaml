team:
  type: choice
  instructions: What is the customer's problem about?
  criteria: [billing, shipping, technical support]
