#set page(paper: "$papersize$", margin: (x: 2.25cm, top: 2.3cm, bottom: 2.2cm), numbering: "1")
