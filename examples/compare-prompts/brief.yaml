# The prompt that flow.yaml is compared with: it only names the teams.

name: brief

variables:
  ticket:

agents:
  support:
    preset: lightweight

workflow:
  - step: sort
    classifier:
      agent: support
      input: "{{var:ticket}}"
      categories:
        - name: billing
          description: Billing
        - name: engineering
          description: Engineering
        - name: sales
          description: Sales
      output_variable: team
