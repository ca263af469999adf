"[0]/label": {team: billing, urgent: true, summary: Charged twice}
"[1]/label": {team: engineering, urgent: true, summary: Large uploads fail}
"[2]/label": {team: sales, urgent: false, summary: Wants a quote for 40 seats}
"[3]/label": {team: billing, urgent: false, summary: Needs a VAT number on the invoice}
"[4]/label": {team: spam, urgent: false, summary: Advertises watches}
