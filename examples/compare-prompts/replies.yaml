# Made-up answers, a line for each row of gold.csv. They show the report, and say nothing of any model.
"[0]/sort": billing
"[1]/sort": billing
"[2]/sort": billing
"[3]/sort": sales
"[4]/sort": engineering
"[5]/sort": engineering
"[6]/sort": engineering
"[7]/sort": engineering
"[8]/sort": sales
"[9]/sort": sales
"[10]/sort": sales
"[11]/sort": sales
