# Model-written and model-labelled. Every name in it is fictional.
- kind: invoice
  scanned: false
  text: |
    Scrimgeour & Tebbutt Bellhangers Ltd
    The Old Maltkiln, Oakham LE15 6QT
    VAT Reg. GB 604 2291 37

    To: Friends of Saxlingby Tower
    Invoice no. BH/2291      Tax point: 9 February 2026
    Your order: FST-14

    6 x Flax bell rope with wool sally @ £142.00
    2 x Ash stay @ £58.50
    1 x Clapper rebushing @ £215.00

    Net £1,184.00
    VAT at 20% £236.80
    Total payable £1,420.80

    Kindly settle by 11 March 2026. Sort code 40-62-18, account 71930455.
  fields: {seller: ["Scrimgeour & Tebbutt Bellhangers Ltd", "Scrimgeour & Tebbutt Bellhangers"], buyer: "Friends of Saxlingby Tower", invoice_number: "BH/2291", invoice_date: "2026-02-09", due_date: "2026-03-11", purchase_order_number: "FST-14", tax: 236.80, total: 1420.80}
  items:
    - {description: ["Flax bell rope with wool sally", "Flax bell rope"], quantity: 6, unit_price: 142}
    - {description: "Ash stay", quantity: 2, unit_price: 58.5}
    - {description: "Clapper rebushing", quantity: 1, unit_price: 215}
- kind: receipt
  scanned: false
  text: |
    Wojtaszek's Bait & Ice
    4410 Shoreline Rd, Baudette MN
    (218) 555-0163

    01/17/2026  6:12 AM   Reg 1
    Rung up by Thurman

    2 Fathead minnows scoop     9.00
    1 Tip-up line               6.49
    3 Glow jig                  8.97

    Subtotal    24.46
    Sales tax    1.80
    Total      $26.26
    Cash        40.00
    Change      13.74

    No returns on live bait. Ice report updated daily!
  fields: {shop: "Wojtaszek's Bait & Ice", date: "2026-01-17", cashier: "Thurman", tax: 1.80, total: 26.26}
  items:
    - {description: ["Fathead minnows scoop", "Fathead minnows"], quantity: 2, price: 9.00}
    - {description: "Tip-up line", quantity: 1, price: 6.49}
    - {description: "Glow jig", quantity: 3, price: 8.97}
- kind: order
  scanned: false
  text: |
    PURCHASE ORDER 77-30412
    Issued by Quillayute Geoduck Hatchery, Inc.
    Issued on March 16, 2026

    Vendor: Brzezinski Filtration Corp.
    880 Foundry Ave, Tacoma, WA 98421
    Ship to: Dock C, Sequim Cold Storage, WA 98382

    Item                     Qty    Unit cost    Extended
    Pleated cartridge         48      $12.75      $612.00
    UV sterilizer lamp         6     $118.00      $708.00
    Quartz sleeve              6      $44.50      $267.00

    Freight: prepaid by vendor
    Order total: $1,587.00
    Needed on site April 2, 2026. Terms 2/10 Net 30.
  fields: {buyer: ["Quillayute Geoduck Hatchery, Inc.", "Quillayute Geoduck Hatchery, Inc", "Quillayute Geoduck Hatchery"], supplier: ["Brzezinski Filtration Corp.", "Brzezinski Filtration Corp", "Brzezinski Filtration"], order_number: "77-30412", order_date: "2026-03-16", delivery_date: "2026-04-02", total: 1587}
  items:
    - {description: "Pleated cartridge", quantity: 48, unit_price: 12.75}
    - {description: "UV sterilizer lamp", quantity: 6, unit_price: 118}
    - {description: "Quartz sleeve", quantity: 6, unit_price: 44.5}
- kind: letter
  scanned: false
  text: |
    Upper Wendle Navigation Trust
    Lock House, Market Drayton TF9 1HW

    23 January 2026
    Our ref: MOOR/118/K

    Mrs Philippa Garlick-Nwosu
    Narrowboat Teasel, Berth 18

    Dear Mrs Garlick-Nwosu,

    Your mooring licence, first granted on 1 April 2019, is coming up for renewal. The fee for the year is £2,145.00, and it should reach us no later than 20 March 2026. Please enclose a copy of your boat safety certificate.

    Yours sincerely,
    Crispin Ollerenshaw
    Moorings Warden
  fields: {sender: "Crispin Ollerenshaw", recipient: ["Philippa Garlick-Nwosu", "Mrs Philippa Garlick-Nwosu"], date: "2026-01-23", reference: "MOOR/118/K", deadline: "2026-03-20", amount: 2145}
- kind: invoice
  scanned: true
  text: |
    TUSCARAWAS HOOF TRIMMING LLC
    RT 39 SUGARCREEK OH 44681
    330-555-0148
    INVOICE
    NO.
    08816
    DATE
    10/21/2025
    CHARGE TO
    HOCHSTETLER RIDGE DAIRY
    TERMS
    NET 15
    QTY DESCRIPTION RATE AMOUNT
    64 MAINTENANCE TRIM 17.00 1,088.00
    9 HOOF BLOCK 24.00 216.00
    9 MEDICATED WRAP 6.50 58.50
    PLEASE PAY THIS AMOUNT
    $1,362.50
    FORM 22-B REV 3
  fields: {seller: ["TUSCARAWAS HOOF TRIMMING LLC", "TUSCARAWAS HOOF TRIMMING"], buyer: "HOCHSTETLER RIDGE DAIRY", invoice_number: "08816", invoice_date: "2025-10-21", due_date: null, purchase_order_number: null, tax: null, total: 1362.5}
  items:
    - {description: "MAINTENANCE TRIM", quantity: 64, unit_price: 17}
    - {description: "HOOF BLOCK", quantity: 9, unit_price: 24}
    - {description: "MEDICATED WRAP", quantity: 9, unit_price: 6.5}
- kind: receipt
  scanned: true
  text: |
    KEDAI WAU PAK DERAMAN
    (KT0418826-W)
    LOT 212 JALAN PANTAI CAHAYA BULAN
    15350 KOTA BHARU
    TEL 09-555 0271
    CASH BILL
    CS00031877
    DATE
    19/08/2025 15:41
    CASHIER
    ZULAIKHA
    ITEM QTY U.PRICE AMT
    MOON KITE SMALL
    2 28.00 56.00
    BAMBOO REEL
    1 14.50 14.50
    TOTAL (RM)
    70.50
    CASH
    100.00
    CHANGE
    29.50
    GOODS SOLD ARE NOT RETURNABLE
  fields: {shop: "KEDAI WAU PAK DERAMAN", date: "2025-08-19", cashier: "ZULAIKHA", tax: null, total: 70.5}
  items:
    - {description: "MOON KITE SMALL", quantity: 2, price: 56}
    - {description: "BAMBOO REEL", quantity: 1, price: 14.5}
- kind: order
  scanned: false
  text: |
    From: Ysolde Penhaligon <ysolde@example.com>
    Sent: Tuesday 5 May 2026 08:47
    Subject: More wood for the workshop

    Morning Barnaby,

    Carnmenellis Marionettes would like to order the following from Thwaite Carving Blanks: 20 limewood head blocks at £8.40 each and 50 beech dowels at £1.15 each. No great rush, so just put them on the van when it next comes this way. The lot you sent on 12 February carved beautifully.

    Thanks,
    Ysolde
    01209 555 017
  fields: {buyer: "Carnmenellis Marionettes", supplier: "Thwaite Carving Blanks", order_number: null, order_date: "2026-05-05", delivery_date: null, total: null}
  items:
    - {description: "limewood head blocks", quantity: 20, unit_price: 8.4}
    - {description: "beech dowels", quantity: 50, unit_price: 1.15}
- kind: letter
  scanned: false
  text: |
    Moncton, September 8, 2025

    Dear Anselme Thibodeau,

    On behalf of the whole carillon society, thank you for the recital you gave on August 24. More than 300 people sat out on the lawn, and our treasurer, Gail Steeves, tells me she has never had so many kind notes. We hope the drive home was an easy one.

    With warm regards,

    Marjolaine Vautour
    President, Petitcodiac Carillon Society
  fields: {sender: "Marjolaine Vautour", recipient: "Anselme Thibodeau", date: "2025-09-08", reference: null, deadline: null, amount: null}
- kind: invoice
  scanned: false
  text: |
    TAX INVOICE (Original for Recipient)
    Chokkalingam Zari Works Pvt. Ltd.
    41 Weavers Colony, Kanchipuram 631501
    GSTIN 33AAHCC7712M1Z4

    Bill No: CZW/25-26/0934 | Dated: 18-Nov-2025
    Buyer's Order No: MHS-562 dt. 03-Nov-2025
    Billed to: Mekhela Handloom Sangha, Sualkuchi, Assam
    Consignee: Borgohain Roadlines godown, Guwahati

    Sl | Particulars | HSN | Qty | Rate | Amount
    1 | Gold zari reel | 5605 | 40 | 2,850.00 | 1,14,000.00
    2 | Silver zari reel | 5605 | 25 | 1,640.00 | 41,000.00

    Taxable value ₹1,55,000.00
    IGST @ 5% ₹7,750.00
    Grand Total ₹1,62,750.00
    Credit period 45 days. E. & O.E.
  fields: {seller: ["Chokkalingam Zari Works Pvt. Ltd.", "Chokkalingam Zari Works Pvt. Ltd", "Chokkalingam Zari Works"], buyer: "Mekhela Handloom Sangha", invoice_number: "CZW/25-26/0934", invoice_date: "2025-11-18", due_date: null, purchase_order_number: "MHS-562", tax: 7750, total: 162750}
  items:
    - {description: "Gold zari reel", quantity: 40, unit_price: 2850}
    - {description: "Silver zari reel", quantity: 25, unit_price: 1640}
- kind: receipt
  scanned: false
  text: |
    Thanks for dropping in at Noodling Jack's Opal Shed!
    Hutchison St, Coober Pedy SA
    ABN 52 118 640 973

    Tax invoice / receipt 004182
    Sat 14 Mar 2026, 2:05pm

    Rough potch jar            $35.00
    UV torch                   $24.95
    Triplet pendant           $116.05

    TOTAL                     $176.00
    Includes GST of            $16.00
    EFTPOS ****3306 approved

    Mine tours leave daily at 10 and 3.
  fields: {shop: "Noodling Jack's Opal Shed", date: "2026-03-14", cashier: null, tax: 16, total: 176}
  items:
    - {description: "Rough potch jar", quantity: null, price: 35}
    - {description: "UV torch", quantity: null, price: 24.95}
    - {description: "Triplet pendant", quantity: null, price: 116.05}
- kind: order
  scanned: true
  text: |
    SARANG WALET BINTANGOR SDN BHD
    96500 BINTANGOR SARAWAK
    LOCAL PURCHASE ORDER
    LPO NO
    SWB/0726
    DATE
    22/07/2025
    TO
    TIONG HIE ACOUSTIC TRADING
    FAX 084-555 310
    DESCRIPTION
    QTY
    U/PRICE
    AMOUNT
    PIEZO TWEETER
    200
    4.80
    960.00
    TIMER AMPLIFIER
    2
    685.00
    1,370.00
    TOTAL RM
    2,330.00
    DELIVER BY
    15/08/2025
    SCN-000419 P1
  fields: {buyer: ["SARANG WALET BINTANGOR SDN BHD", "SARANG WALET BINTANGOR"], supplier: "TIONG HIE ACOUSTIC TRADING", order_number: "SWB/0726", order_date: "2025-07-22", delivery_date: "2025-08-15", total: 2330}
  items:
    - {description: "PIEZO TWEETER", quantity: 200, unit_price: 4.8}
    - {description: "TIMER AMPLIFIER", quantity: 2, unit_price: 685}
- kind: letter
  scanned: true
  text: |
    ARROYO SECO DITCH ASSOCIATION
    PO BOX 61 TAOS NM 87571
    DATE
    FEBRUARY 18, 2026
    FILE NO.
    AQ-3075
    TO
    ELOY MONDRAGON
    DEAR MR. MONDRAGON:
    NO WORKER CAME FROM YOUR PARCEL TO THE DITCH
    CLEANING HELD ON APRIL 12, 2025. UNDER BYLAW 7
    YOU OWE $180.00, PAYABLE BY MARCH 27, 2026, OR
    YOUR HEADGATE WILL STAY LOCKED.
    RESPECTFULLY,
    CLEOFAS ARCHULETA
    DITCH SUPERINTENDENT
    0021 7734 XK
  fields: {sender: "CLEOFAS ARCHULETA", recipient: "ELOY MONDRAGON", date: "2026-02-18", reference: "AQ-3075", deadline: "2026-03-27", amount: 180}
- kind: invoice
  scanned: false
  text: |
    Customer
    Hotell Kuusemetsa OÜ
    Ranna pst 7, 80010 Pärnu

    Issuer
    Leilimeister Saunaehitus OÜ
    Reg. code 14820377, VAT EE102288401

    Invoice 260147
    Issued 27.01.2026
    Payment date 10.02.2026
    Late interest 0,05% per day

    Goods or service	Amount	Price	Sum
    Aspen bench board	30	18,50	555,00
    Olivine stove stones	8	21,25	170,00
    Fitting work	12	45,00	540,00

    Sum without VAT	1 265,00
    VAT 24%	303,60
    To be paid	1 568,60 €
  fields: {seller: ["Leilimeister Saunaehitus OÜ", "Leilimeister Saunaehitus"], buyer: ["Hotell Kuusemetsa OÜ", "Hotell Kuusemetsa"], invoice_number: "260147", invoice_date: "2026-01-27", due_date: "2026-02-10", purchase_order_number: null, tax: 303.6, total: 1568.6}
  items:
    - {description: "Aspen bench board", quantity: 30, unit_price: 18.5}
    - {description: "Olivine stove stones", quantity: 8, unit_price: 21.25}
    - {description: "Fitting work", quantity: 12, unit_price: 45}
- kind: receipt
  scanned: false
  text: |
    Subject: Your receipt from Fipple & Chanter

    Hello Morag,

    Thanks for visiting us on 26 November 2025. You bought 2 cane drone reeds for £19.00 altogether and 1 tin of bag seasoning for £11.50. We took £30.50 from your card ending 8841. You were looked after at the till by Torquil.

    Unopened goods may be exchanged until 9 January 2026.
    help@example.com | 01463 555 092
  fields: {shop: "Fipple & Chanter", date: "2025-11-26", cashier: "Torquil", tax: null, total: 30.5}
  items:
    - {description: "cane drone reeds", quantity: 2, price: 19}
    - {description: ["tin of bag seasoning", "bag seasoning"], quantity: 1, price: 11.5}
- kind: order
  scanned: false
  text: |
    Orgelbau Rautenstrauch GmbH
    Pfeifengasse 3, 79183 Waldkirch

    Messrs
    Stagno Lombardo S.r.l.
    Via delle Fonderie 28, Crema

    Order no. B-2026-058 of 19.02.2026
    Your offer 1142/25 of 15.12.2025

    We hereby order, DAP Waldkirch:
    Pos. 1   14 pcs   Spotted metal sheet   at 236,00 EUR
    Pos. 2   5 pcs   Tin ingot   at 412,50 EUR

    Order value: 5.366,50 EUR
    Delivery date: 24.04.2026, fixed
    Goods are received Monday to Thursday, 7:30-15:00.
    i. A. Notburga Zipfel
  fields: {buyer: ["Orgelbau Rautenstrauch GmbH", "Orgelbau Rautenstrauch"], supplier: ["Stagno Lombardo S.r.l.", "Stagno Lombardo S.r.l", "Stagno Lombardo"], order_number: "B-2026-058", order_date: "2026-02-19", delivery_date: "2026-04-24", total: 5366.5}
  items:
    - {description: "Spotted metal sheet", quantity: 14, unit_price: 236}
    - {description: "Tin ingot", quantity: 5, unit_price: 412.5}
- kind: letter
  scanned: false
  text: |
    Kodagu Cardamom Growers' Welfare Fund
    Madikeri 571201

    No. KCG/RLF/2025/417                Dt. 29.09.2025

    To
    Shri Bopanna Kuttappa
    Napoklu Village

    Sub: Relief for crop loss

    Sir,
    With regard to your application dated 14.08.2025, I am directed to inform you that a sum of Rs. 1,18,500/- has been sanctioned. The same will be credited to your bank account in due course. No further action is needed from your side.

    Yours faithfully,
    (Hemalatha Shanbhag)
    Honorary Secretary
  fields: {sender: "Hemalatha Shanbhag", recipient: ["Bopanna Kuttappa", "Shri Bopanna Kuttappa"], date: "2025-09-29", reference: "KCG/RLF/2025/417", deadline: null, amount: 118500}
- kind: invoice
  scanned: false
  text: |
    Hi Leofric,

    Here is my invoice for last month's gull work, made out to Dunnerdale Landfill Services as you asked. It covers 8 hawk flying sessions at £135 each and 1 nest survey at £190, which comes to £1,270 in all. I'm not registered for VAT. Could you get it paid by 30 June 2026? Bank details haven't changed.

    Cheers,
    Saskia
    Jess & Creance Falconry
    07700 900 481
  fields: {seller: "Jess & Creance Falconry", buyer: "Dunnerdale Landfill Services", invoice_number: null, invoice_date: null, due_date: "2026-06-30", purchase_order_number: null, tax: null, total: 1270}
  items:
    - {description: "hawk flying sessions", quantity: 8, unit_price: 135}
    - {description: "nest survey", quantity: 1, unit_price: 190}
- kind: receipt
  scanned: true
  text: |
    HOGLINE CURLING PRO SHOP
    118 RAILWAY AVE
    KINDERSLEY SK
    306-555-0119
    TRN 5521 TILL 02
    SLIDER PAD
    34.99
    2 X BROOM HEAD
    55.98
    GRIPPER
    19.99
    SUBTOTAL
    110.96
    TOTAL TAX
    12.21
    TOTAL
    123.17
    INTERAC
    123.17
    CLERK
    ORYSIA
    2025-12-13 19:22
    AID A0000002771010
  fields: {shop: "HOGLINE CURLING PRO SHOP", date: "2025-12-13", cashier: "ORYSIA", tax: 12.21, total: 123.17}
  items:
    - {description: "SLIDER PAD", quantity: null, price: 34.99}
    - {description: "BROOM HEAD", quantity: 2, price: 55.98}
    - {description: "GRIPPER", quantity: null, price: 19.99}
- kind: order
  scanned: false
  text: |
    Your order is confirmed - Pipette & Plankton Supply

    Order #PP-604418
    Placed: Jun 23, 2025
    Account: Ozark Jellyfish Exhibits LLC (customer 20931)

    4 x Brine shrimp cysts - $46.00 ea.
    10 x Marine salt bucket - $71.25 ea.
    1 x Refractometer - $46.00 ea.

    Merchandise $942.50
    Shipping $85.00
    Total $1,027.50

    We'll email tracking details once the pallet leaves our warehouse. Questions? Call 1-800-555-0177.
  fields: {buyer: ["Ozark Jellyfish Exhibits LLC", "Ozark Jellyfish Exhibits"], supplier: "Pipette & Plankton Supply", order_number: ["PP-604418", "#PP-604418"], order_date: "2025-06-23", delivery_date: null, total: 1027.5}
  items:
    - {description: "Brine shrimp cysts", quantity: 4, unit_price: 46}
    - {description: "Marine salt bucket", quantity: 10, unit_price: 71.25}
    - {description: "Refractometer", quantity: 1, unit_price: 46}
- kind: letter
  scanned: false
  text: |
    From: Tevita Fonoti <tevita@example.org>
    To: Bronwyn Szalkowski <bronwyn@example.com>
    Date: 17 April 2026
    Subject: Winch log missing (audit GA-26-044)

    Hi Bronwyn,

    When we inspected the gliding club on 31 March we couldn't find the cable log for winch number 2. Please send me a scan by 8 May 2026 so that I can close the audit. Everything else was in good order.

    Regards,
    Tevita Fonoti
    Regional Airworthiness Officer, (02) 5550 3381
  fields: {sender: "Tevita Fonoti", recipient: "Bronwyn Szalkowski", date: "2026-04-17", reference: "GA-26-044", deadline: "2026-05-08", amount: null}
- kind: invoice
  scanned: true
  text: |
    TAX INVOICE
    YARRABUBBA WINDMILL & BORE PTY LTD
    ABN 77 402 915 338
    SOLD TO
    MILEURA DOWNS PASTORAL CO
    DELIVER TO
    NO 6 BORE VIA CUE WA
    INV NO
    W40982
    INV DATE
    25/09/2025
    CUST ORDER
    MD1187
    PUMP LEATHER
    12
    14.50
    174.00
    GALV PUMP ROD
    7
    88.00
    616.00
    TAIL VANE
    1
    460.00
    460.00
    EX GST
    1250.00
    GST
    125.00
    TOTAL INC GST
    1375.00
    DUE
    31/10/2025
    *W40982*01
  fields: {seller: ["YARRABUBBA WINDMILL & BORE PTY LTD", "YARRABUBBA WINDMILL & BORE"], buyer: ["MILEURA DOWNS PASTORAL CO", "MILEURA DOWNS PASTORAL"], invoice_number: "W40982", invoice_date: "2025-09-25", due_date: "2025-10-31", purchase_order_number: "MD1187", tax: 125, total: 1375}
  items:
    - {description: "PUMP LEATHER", quantity: 12, unit_price: 14.5}
    - {description: "GALV PUMP ROD", quantity: 7, unit_price: 88}
    - {description: "TAIL VANE", quantity: 1, unit_price: 460}
- kind: receipt
  scanned: false
  text: |
    Gulzar Attarwala & Sons
    Bara Bazaar, Kannauj 209725
    Ph: 05694-555210

    Cash Memo 7713        21/10/2025
    Counter staff: Rukhsana

    Product | Nos | Rate | Value
    Khus attar | 2 | 950 | 1,900
    Rose water | 4 | 125 | 500
    Camel-bone applicator | 2 | 50 | 100

    Gross 2,500.00
    GST 18% 450.00
    Net payable Rs 2,950.00
    Paid by UPI, txn 529418807316
    Happy Diwali, visit again
  fields: {shop: "Gulzar Attarwala & Sons", date: "2025-10-21", cashier: "Rukhsana", tax: 450, total: 2950}
  items:
    - {description: "Khus attar", quantity: 2, price: 1900}
    - {description: "Rose water", quantity: 4, price: 500}
    - {description: "Camel-bone applicator", quantity: 2, price: 100}
- kind: order
  scanned: true
  text: |
    FAX 01 OF 01 RX 4471-09
    OFFICIAL ORDER
    ORDER NO.
    TH 5519
    SUPPLIER
    HICKLING FEN REED CUTTERS
    ORDERED BY
    ZEALLEY MASTER THATCHERS
    SITE
    GLEBE BARN, CHAGFORD
    PLEASE SUPPLY
    900 X WATER REED BUNDLE @ 3.85
    40 X SEDGE BUNDLE @ 4.60
    DATE REQUIRED
    16 MAR 2026
    CARRIAGE TO BE ADVISED
    QUOTE ORDER NO. ON ALL PAPERWORK
  fields: {buyer: "ZEALLEY MASTER THATCHERS", supplier: "HICKLING FEN REED CUTTERS", order_number: "TH 5519", order_date: null, delivery_date: "2026-03-16", total: null}
  items:
    - {description: "WATER REED BUNDLE", quantity: 900, unit_price: 3.85}
    - {description: "SEDGE BUNDLE", quantity: 40, unit_price: 4.6}
- kind: letter
  scanned: true
  text: |
    KOPERASI PENOREH GETAH JELEBU
    71600 KUALA KLAWANG
    OUR REF
    KPGJ/AH/25(63)
    DATE
    14 NOVEMBER 2025
    PUAN SAODAH BINTI LEBAI
    KAMPUNG CHENNAH
    DEAR MADAM,
    UPDATE OF NOMINEE DETAILS
    OUR RECORDS FOR YOU WERE LAST CHECKED IN 2016.
    KINDLY RETURN THE ATTACHED FORM ON OR BEFORE
    19 DECEMBER 2025.
    YOURS FAITHFULLY
    THANABALAN MUNIANDY
    SECRETARY
    BIL 3/3 #0088
  fields: {sender: "THANABALAN MUNIANDY", recipient: ["SAODAH BINTI LEBAI", "PUAN SAODAH BINTI LEBAI"], date: "2025-11-14", reference: "KPGJ/AH/25(63)", deadline: "2025-12-19", amount: null}
- kind: invoice
  scanned: false
  text: |
    INVOICE #3058

    Bill to:                          Ship to:
    Starlite Roller Palace Inc.       Skate counter, rear door
    Tucumcari, NM 88401               1900 S First St

    Date: August 14, 2025     Terms: Net 30     Rep: DV

    Description                 Qty     Each      Line total
    Neon tube rebend              5     96.00        480.00
    15kV transformer              2    174.50        349.00
    Bucket truck hour             3     96.00        288.00

    Subtotal                                       1,117.00
    Gross receipts tax                                89.36
    Balance due                                   $1,206.36

    Make checks payable to Vukovich Neon Benders. Phone (505) 555-0126.
  fields: {seller: "Vukovich Neon Benders", buyer: ["Starlite Roller Palace Inc.", "Starlite Roller Palace Inc", "Starlite Roller Palace"], invoice_number: ["3058", "#3058"], invoice_date: "2025-08-14", due_date: null, purchase_order_number: null, tax: 89.36, total: 1206.36}
  items:
    - {description: "Neon tube rebend", quantity: 5, unit_price: 96}
    - {description: "15kV transformer", quantity: 2, unit_price: 174.5}
    - {description: "Bucket truck hour", quantity: 3, unit_price: 96}
- kind: receipt
  scanned: false
  text: |
    Tigh Feamainne Seaweed Baths
    Pier Road, Co. Sligo
    071 555 0144

    Docket 0092

    2 x Single bath          €70.00
    1 x Robe hire             €4.00
    1 x Dried dillisk         €5.50

    To pay                   €79.50
    Tendered                 €80.00
    Change                    €0.50

    Open seven days, 10am till 8pm. Gift vouchers from €35 are available at reception.
  fields: {shop: ["Tigh Feamainne Seaweed Baths", "Tigh Feamainne"], date: null, cashier: null, tax: null, total: 79.5}
  items:
    - {description: "Single bath", quantity: 2, price: 70}
    - {description: "Robe hire", quantity: 1, price: 4}
    - {description: "Dried dillisk", quantity: 1, price: 5.5}
- kind: order
  scanned: false
  text: |
    Indent / Purchase Order
    Ref. PO: JHB/PUR/1179
    Date: 6th January 2026

    M/s Saraswat Willow Depot, Anantnag

    Dear Sirs,
    Please supply to our Meerut works 300 grade A willow clefts at Rs. 1,150 per piece and 300 cane handles at Rs. 210 per piece, as per your quotation Q-88 of 20th December 2025. The total value of this order is Rs. 4,08,000, inclusive of all taxes. Payment will follow within 30 days of inspection.

    For Jhunjhunwala Bat Makers
    Authorised Signatory
  fields: {buyer: "Jhunjhunwala Bat Makers", supplier: ["Saraswat Willow Depot", "M/s Saraswat Willow Depot"], order_number: "JHB/PUR/1179", order_date: "2026-01-06", delivery_date: null, total: 408000}
  items:
    - {description: ["grade A willow clefts", "willow clefts"], quantity: 300, unit_price: 1150}
    - {description: "cane handles", quantity: 300, unit_price: 210}
- kind: letter
  scanned: false
  text: |
    Dear Wendeline Kuiper,

    I tried your studio twice this week and missed you, so I'm leaving this with the porter. The barrel organ is back in one piece and plays all 14 books without a wheeze. The repair came to € 865,00. I close the workshop for the summer, so please collect the instrument by 17 July 2026 at the latest. Bring a second pair of hands, as it weighs 60 kg.

    Kind regards,
    Sjoerd Hoogeboom
    06 5550 1873
  fields: {sender: "Sjoerd Hoogeboom", recipient: "Wendeline Kuiper", date: null, reference: null, deadline: "2026-07-17", amount: 865}
- kind: invoice
  scanned: false
  text: |
    Kluane Avalanche Consulting Ltd. | Box 207, Haines Junction YT
    GST no. 81442 0976 RT0001

    Client: Tatshenshini Zinc Haulage
    Attn: Accounts payable
    Client PO 4500219873
    Our invoice KA-0612, dated 2026-02-28
    Service period 2026-02-01 to 2026-02-27

    Snowpack assessment, 11 days at $920.00
    Transceiver training, 2 sessions at $640.00

    Fees $11,400.00
    GST (5%) $570.00
    Amount owing CAD $11,970.00

    Payment must be received by 2026-03-30. E-transfers to pay@example.com.
  fields: {seller: ["Kluane Avalanche Consulting Ltd.", "Kluane Avalanche Consulting Ltd", "Kluane Avalanche Consulting"], buyer: "Tatshenshini Zinc Haulage", invoice_number: "KA-0612", invoice_date: "2026-02-28", due_date: "2026-03-30", purchase_order_number: "4500219873", tax: 570, total: 11970}
  items:
    - {description: "Snowpack assessment", quantity: 11, unit_price: 920}
    - {description: "Transceiver training", quantity: 2, unit_price: 640}
- kind: receipt
  scanned: true
  text: |
    GRIMSHAW'S PIGEON CORN STORES
    14 CANAL ST WIGAN
    TEL 01942 555 630
    VAT NO 318 7740 26
    OPERATOR
    NOREEN
    QTY ITEM £
    2 WIDOWHOOD MIX 33.00
    1 OYSTER GRIT 4.20
    10 NEST BOWL 15.00
    1 LOFT SCRAPER 7.80
    AMOUNT DUE
    60.00
    CONTACTLESS
    60.00
    VAT INCLUDED
    10.00
    28/02/26 09:53
    0004 0117 9925 Z
  fields: {shop: "GRIMSHAW'S PIGEON CORN STORES", date: "2026-02-28", cashier: "NOREEN", tax: 10, total: 60}
  items:
    - {description: "WIDOWHOOD MIX", quantity: 2, price: 33}
    - {description: "OYSTER GRIT", quantity: 1, price: 4.2}
    - {description: "NEST BOWL", quantity: 10, price: 15}
    - {description: "LOFT SCRAPER", quantity: 1, price: 7.8}
- kind: order
  scanned: false
  text: |
    Shearing supplies order form

    Supplier: Hakataramea Comb & Cutter
    Customer: Te Whaiti Shearing Gang Ltd
    Contact: Hinewai, 021 555 806
    Date ordered: 18/08/2025
    Wanted by: 29/08/2025

    Code	Product	Qty	Price each
    C94	Cover comb	24	42.00
    K10	Wide cutter	120	7.90
    E35	Emery paper	24	9.50
    M02	Felt moccasins	5	68.00

    Prices in NZD, excluding GST. Charge to our monthly account and leave the boxes at the woolshed.
  fields: {buyer: ["Te Whaiti Shearing Gang Ltd", "Te Whaiti Shearing Gang"], supplier: "Hakataramea Comb & Cutter", order_number: null, order_date: "2025-08-18", delivery_date: "2025-08-29", total: null}
  items:
    - {description: "Cover comb", quantity: 24, unit_price: 42}
    - {description: "Wide cutter", quantity: 120, unit_price: 7.9}
    - {description: "Emery paper", quantity: 24, unit_price: 9.5}
    - {description: "Felt moccasins", quantity: 5, unit_price: 68}
- kind: letter
  scanned: false
  text: |
    Atchafalaya Mutual Marine
    Claims Department, Morgan City, LA

    December 3, 2025

    Capt. Ulysse Robichaux
    216 Levee Road, Pierre Part, LA 70339

    Re: Claim 25-HM-90417, airboat propeller damage

    Dear Captain Robichaux:

    Our surveyor, Dale Guidroz, has finished his report on the October 19 accident. We are prepared to settle for $6,380.50 after your deductible. To accept, sign and return the enclosed release; this offer expires on January 16, 2026.

    Very truly yours,
    Lavinia Pettibone
    Senior Adjuster

    cc: Hoyt Verret
  fields: {sender: "Lavinia Pettibone", recipient: ["Ulysse Robichaux", "Capt. Ulysse Robichaux"], date: "2025-12-03", reference: "25-HM-90417", deadline: "2026-01-16", amount: 6380.5}
- kind: invoice
  scanned: true
  text: |
    SENG HUAT LION HEAD CRAFT
    NO 8 LORONG KULIT 10150 PENANG
    H/P 012-555 7384
    INVOICE NO
    IV-01163
    DATE
    16/01/2026
    M/S
    PERSATUAN WUSHU TANJUNG TOKONG
    1 RATTAN LION HEAD
    2 UNIT 1,850.00 3,700.00
    2 SEQUIN TROUSERS
    4 PAIR 220.00 880.00
    RINGGIT FOUR THOUSAND FIVE HUNDRED EIGHTY ONLY
    TOTAL
    RM 4,580.00
    TERMS
    C.O.D.
    DO 7741 /KL
  fields: {seller: "SENG HUAT LION HEAD CRAFT", buyer: "PERSATUAN WUSHU TANJUNG TOKONG", invoice_number: "IV-01163", invoice_date: "2026-01-16", due_date: null, purchase_order_number: null, tax: null, total: 4580}
  items:
    - {description: "RATTAN LION HEAD", quantity: 2, unit_price: 1850}
    - {description: "SEQUIN TROUSERS", quantity: 4, unit_price: 220}
- kind: receipt
  scanned: false
  text: |
    Luvaria Esteves Cordovil
    Rua do Carmo 112, Lisboa
    NIF 509 331 276
    Simplified invoice FS 02/8814 (English copy)

    Kidskin gloves          1 x 68,00      68,00
    Glove stretcher         1 x 19,00      19,00
    Leather balm            2 x 5,70       11,40

    Total EUR 98,40
    Base 80,00   VAT 23% 18,40
    Multibanco 98,40

    Attended by: Graciete
    23-04-2026 17:36
    Obrigado, thank you
  fields: {shop: "Luvaria Esteves Cordovil", date: "2026-04-23", cashier: "Graciete", tax: 18.4, total: 98.4}
  items:
    - {description: "Kidskin gloves", quantity: 1, price: 68}
    - {description: "Glove stretcher", quantity: 1, price: 19}
    - {description: "Leather balm", quantity: 2, price: 11.4}
- kind: order
  scanned: true
  text: |
    PURCHASE ORDER
    P.O. NUMBER
    0049-SB
    P.O. DATE
    JAN 20 2026
    VENDOR
    BEAUCE TUBULURE INC
    BILL TO
    MADAWASKA SUGARBUSH CO-OP
    SHIP TO
    PUMP HOUSE 2, SAINT-QUENTIN NB
    QTY ITEM UNIT EXT
    2000 CHECK VALVE SPOUT 0.46 920.00
    15 LATERAL LINE ROLL 74.00 1110.00
    1 VACUUM GAUGE 70.00 70.00
    SUBTOTAL
    2100.00
    HST
    315.00
    PO TOTAL
    2415.00
    SHIP VIA
    BEST WAY
    BATCH 17 IMG0032
  fields: {buyer: "MADAWASKA SUGARBUSH CO-OP", supplier: ["BEAUCE TUBULURE INC", "BEAUCE TUBULURE"], order_number: "0049-SB", order_date: "2026-01-20", delivery_date: null, total: 2415}
  items:
    - {description: "CHECK VALVE SPOUT", quantity: 2000, unit_price: 0.46}
    - {description: "LATERAL LINE ROLL", quantity: 15, unit_price: 74}
    - {description: "VACUUM GAUGE", quantity: 1, unit_price: 70}
- kind: letter
  scanned: true
  text: |
    BLAENAU SLATE SPLITTERS GUILD
    LL41 3ND
    TEL 01766 555 204
    2 OCTOBER 2025
    TO WHOM IT MAY CONCERN
    THIS IS TO CONFIRM THAT IOLO PRYDDERCH TRAINED
    WITH US FROM 4 SEPTEMBER 2022 TO 29 AUGUST 2025.
    HE IS PUNCTUAL AND CAREFUL, AND I RECOMMEND HIM
    WITHOUT RESERVATION.
    SIGNED
    ANGHARAD BEBB
    TRAINING OFFICER
    PG 1/1 ~~
  fields: {sender: "ANGHARAD BEBB", recipient: null, date: "2025-10-02", reference: null, deadline: null, amount: null}
- kind: invoice
  scanned: false
  text: |
    Oudtshoorn Plume Sorters (Pty) Ltd
    Tax Invoice OPS7741
    2025/11/24

    Invoiced to: Kaapse Klopse Costume House, Athlone
    Order ref: KK-209
    Waybill: 88301562

    | Stock item | Price | Units | Total |
    | Dyed wing plume | R 38.00 | 250 | R 9 500.00 |
    | Feather boa | R 410.00 | 12 | R 4 920.00 |

    Exclusive R 14 420.00
    VAT R 2 163.00
    Inclusive total R 16 583.00

    Strictly 30 days from statement.
  fields: {seller: ["Oudtshoorn Plume Sorters (Pty) Ltd", "Oudtshoorn Plume Sorters"], buyer: "Kaapse Klopse Costume House", invoice_number: "OPS7741", invoice_date: "2025-11-24", due_date: null, purchase_order_number: "KK-209", tax: 2163, total: 16583}
  items:
    - {description: "Dyed wing plume", quantity: 250, unit_price: 38}
    - {description: "Feather boa", quantity: 12, unit_price: 410}
- kind: receipt
  scanned: false
  text: |
    RECEIPT no. 41

    Received with thanks on July 19, 2025 from Mr. Abernethy, the sum of $145.00 in cash, for a rebuilt carriage ($110.00) and a platen recovering ($35.00) on his 1954 portable. Work is guaranteed through January 19, 2026.

    Qwerty Lazarus Typewriter Repair
    Duluth, Minn. - 555-0134
  fields: {shop: "Qwerty Lazarus Typewriter Repair", date: "2025-07-19", cashier: null, tax: null, total: 145}
  items:
    - {description: "rebuilt carriage", quantity: null, price: 110}
    - {description: "platen recovering", quantity: null, price: 35}
- kind: order
  scanned: false
  text: |
    Message left for the trade counter at Dimmock Pyrotechnic Sundries

    Please book this in under our order number FX-311. We need 6 drums of low fog fluid at £54.00 a drum, 30 breakaway bottles at £9.75 each and 2 snow candle cartons at £120.00 each. I make that £856.50 altogether. It has to be delivered to Stage 4 on 21 May 2026, because we start shooting on the 25th.

    Ring me on 07700 900 226 if anything is out of stock.
    Kez
  fields: {buyer: null, supplier: "Dimmock Pyrotechnic Sundries", order_number: "FX-311", order_date: null, delivery_date: "2026-05-21", total: 856.5}
  items:
    - {description: ["low fog fluid", "drums of low fog fluid"], quantity: 6, unit_price: 54}
    - {description: "breakaway bottles", quantity: 30, unit_price: 9.75}
    - {description: "snow candle cartons", quantity: 2, unit_price: 120}
- kind: letter
  scanned: false
  text: |
    Fundacja Bursztynowy Szlak
    ul. Mariacka 40, 80-833 Gdańsk

    Gdańsk, 16.03.2026

    Dr Eleftheria Mavrogianni
    Thessaloniki

    Dear Dr Mavrogianni,

    The jury has awarded you a travel grant of 7 500 PLN to study our collection of insects in amber. Your stay may begin at any time after 1 September 2026. Please confirm your acceptance in writing before 30 April 2026, quoting grant number BS-26/09.

    Sincerely,
    Przemysław Kołodziejczyk
    Chair of the Jury
  fields: {sender: "Przemysław Kołodziejczyk", recipient: ["Eleftheria Mavrogianni", "Dr Eleftheria Mavrogianni"], date: "2026-03-16", reference: "BS-26/09", deadline: "2026-04-30", amount: 7500}
- kind: invoice
  scanned: false
  text: |
    Tonnellerie Faucheux-Brissaud SARL
    16100 Cognac, France

    Commercial invoice N° F26-0381
    Cognac, 13 April 2026
    Sold to: Inishkea Single Malt DAC, Belmullet, Ireland
    Against purchase order ISM/0072

    18 × Toasted oak hogshead, 745,00 € each
    40 × Silicone bung, 6,20 € each

    Total due: 13 658,00 €
    Intra-Community supply, reverse charge applies.
    Goods collected 15 April 2026. Transfer to be made no later than 29 May 2026.
  fields: {seller: ["Tonnellerie Faucheux-Brissaud SARL", "Tonnellerie Faucheux-Brissaud"], buyer: ["Inishkea Single Malt DAC", "Inishkea Single Malt"], invoice_number: "F26-0381", invoice_date: "2026-04-13", due_date: "2026-05-29", purchase_order_number: "ISM/0072", tax: null, total: 13658}
  items:
    - {description: "Toasted oak hogshead", quantity: 18, unit_price: 745}
    - {description: "Silicone bung", quantity: 40, unit_price: 6.2}
- kind: receipt
  scanned: true
  text: |
    ** CUSTOMER COPY **
    SOURDOUGH SAL'S PROSPECTING
    HWY 49 COLOMA CA
    530 555 0182
    DATE
    05/24/26
    TIME
    11:08
    RIFFLE PAN
    13.95
    SNUFFER BOTTLE
    3.50
    PAYDIRT BAG
    25.00
    CLASSIFIER SCREEN
    21.75
    GLASS VIAL
    1.25
    SUB TOTAL
    65.45
    TAX 7.25%
    4.75
    SALE TOTAL
    70.20
    VISA XXXX7719
    AUTH 03318C
  fields: {shop: "SOURDOUGH SAL'S PROSPECTING", date: "2026-05-24", cashier: null, tax: 4.75, total: 70.2}
  items:
    - {description: "RIFFLE PAN", quantity: null, price: 13.95}
    - {description: "SNUFFER BOTTLE", quantity: null, price: 3.5}
    - {description: "PAYDIRT BAG", quantity: null, price: 25}
    - {description: "CLASSIFIER SCREEN", quantity: null, price: 21.75}
    - {description: "GLASS VIAL", quantity: null, price: 1.25}
- kind: order
  scanned: false
  text: |
    Canowindra Dawn Ballooning Pty Ltd
    Purchase order CDB0288

    Raised 27 Oct 2025 by Lachie Papadimas
    Order to: Aerostat Textiles Australia
    Quote: AT-5530 (valid to 30 Nov 2025)

    Qty | Description | Unit $ | Line $
    80 | Ripstop nylon, red | 16.50 | 1,320.00
    3 | Load tape roll | 140.00 | 420.00
    1 | Nomex scoop | 590.00 | 590.00

    Goods 2,330.00
    GST 233.00
    Total AUD 2,563.00
    ETA at our hangar: 14 Nov 2025
  fields: {buyer: ["Canowindra Dawn Ballooning Pty Ltd", "Canowindra Dawn Ballooning"], supplier: "Aerostat Textiles Australia", order_number: "CDB0288", order_date: "2025-10-27", delivery_date: "2025-11-14", total: 2563}
  items:
    - {description: ["Ripstop nylon, red", "Ripstop nylon"], quantity: 80, unit_price: 16.5}
    - {description: "Load tape roll", quantity: 3, unit_price: 140}
    - {description: "Nomex scoop", quantity: 1, unit_price: 590}
- kind: letter
  scanned: false
  text: |
    Fionnuala Mac Giolla Rua
    Carraroe, Co. Galway

    11th June 2026

    The Accounts Manager
    Sheeffry Peat & Stove Supplies

    Your ref. SP-66120

    Dear Sir or Madam,

    You have debited my account twice for the flue liner fitted on 18th May. I rang on 2nd June and was promised a call back, which never came. Please refund the €412.60 I have overpaid by 26th June 2026, failing which I will take it up with my bank.

    Yours faithfully,
    Fionnuala Mac Giolla Rua
  fields: {sender: "Fionnuala Mac Giolla Rua", recipient: null, date: "2026-06-11", reference: "SP-66120", deadline: "2026-06-26", amount: 412.6}
- kind: invoice
  scanned: true
  text: |
    ACCT 00-3319 COPY 2
    HEPPLESTALL WIG & POSTICHE
    9 CECIL YARD LONDON WC2
    SALES INVOICE
    INVOICE TO
    TOURING OPERA OF THE MARCHES
    NUMBER
    SI-7204
    INVOICE DATE
    17 DEC 2025
    DETAILS
    QTY
    EACH
    NET
    YAK HAIR PERUKE
    3
    640.00
    1920.00
    LACE MOUSTACHE
    10
    32.00
    320.00
    GOODS
    2240.00
    VAT 20%
    448.00
    INVOICE TOTAL GBP
    2688.00
    PAY BY
    16 JAN 2026
  fields: {seller: "HEPPLESTALL WIG & POSTICHE", buyer: "TOURING OPERA OF THE MARCHES", invoice_number: "SI-7204", invoice_date: "2025-12-17", due_date: "2026-01-16", purchase_order_number: null, tax: 448, total: 2688}
  items:
    - {description: "YAK HAIR PERUKE", quantity: 3, unit_price: 640}
    - {description: "LACE MOUSTACHE", quantity: 10, unit_price: 32}
- kind: receipt
  scanned: false
  text: |
    Merbok Song Cages & Seed
    Blk 159 Ang Mo Kio Ave 4, #01-22
    Singapore 560159

    Rcpt: A-220871   Staff: Boon Keat
    15 Sep 2025 08:19

    Porcelain feeder cup  x4    48.00
    Live crickets  x2            6.00
    Cage cloth  x1              26.00

    Sub-total     80.00
    GST 9%         7.20
    Nett        S$87.20
    PayNow        87.20
    Member points earned: 87
  fields: {shop: "Merbok Song Cages & Seed", date: "2025-09-15", cashier: "Boon Keat", tax: 7.2, total: 87.2}
  items:
    - {description: "Porcelain feeder cup", quantity: 4, price: 48}
    - {description: "Live crickets", quantity: 2, price: 6}
    - {description: "Cage cloth", quantity: 1, price: 26}
- kind: order
  scanned: true
  text: |
    KHARAGHODA SALT PANS LTD
    SURENDRANAGAR GUJARAT
    SUPPLY ORDER
    S.O. NO
    KSP/ST/842
    DATED
    24-09-2025
    PARTY NAME
    VAGHASIYA POLYMERS
    MATERIAL
    HDPE POND LINER ROLL
    QUANTITY
    35
    RATE PER UNIT
    RS 6,400.00
    DELIVERY
    AS PER SCHEDULE TO FOLLOW
    TAXES EXTRA AS APPLICABLE
    STORES COPY F/PUR/03
  fields: {buyer: ["KHARAGHODA SALT PANS LTD", "KHARAGHODA SALT PANS"], supplier: "VAGHASIYA POLYMERS", order_number: "KSP/ST/842", order_date: "2025-09-24", delivery_date: null, total: null}
  items:
    - {description: "HDPE POND LINER ROLL", quantity: 35, unit_price: 6400}
- kind: letter
  scanned: true
  text: |
    BRUNY ABALONE DIVERS MUTUAL
    GPO BOX 914 HOBART TAS 7001
    MS KERRILYN DRAGICEVIC
    22 JETTY RD DOVER TAS 7117
    ISSUED
    21 JULY 2025
    REFERENCE
    RB 440716
    DEAR MS DRAGICEVIC
    THE MUTUAL ENDED THE YEAR TO 30 JUNE 2025 IN
    SURPLUS. A CHEQUE FOR YOUR REBATE OF $1,094.35
    IS ENCLOSED. THERE IS NO NEED TO REPLY.
    KIND REGARDS
    ALDOUS FENECH
    TREASURER
    ||I|I||I 7117 003
  fields: {sender: "ALDOUS FENECH", recipient: ["KERRILYN DRAGICEVIC", "MS KERRILYN DRAGICEVIC"], date: "2025-07-21", reference: "RB 440716", deadline: null, amount: 1094.35}
- kind: invoice
  scanned: false
  text: |
    Yoder-Blank Lightning Rod Co.
    Goshen, Indiana | 574-555-0109

    Invoice 1962
    Job site: red barn, County Road 38
    Written up 4/22/2026

    7 copper air terminals @ $41.00
    180 ft braided conductor @ $4.25
    2 ground plates @ $89.00
    7 glass ornament balls @ $28.00

    Materials $1,426.00
    Indiana tax $99.82
    TOTAL $1,525.82

    Payable on receipt. We appreciate your business.
  fields: {seller: ["Yoder-Blank Lightning Rod Co.", "Yoder-Blank Lightning Rod Co", "Yoder-Blank Lightning Rod"], buyer: null, invoice_number: "1962", invoice_date: "2026-04-22", due_date: null, purchase_order_number: null, tax: 99.82, total: 1525.82}
  items:
    - {description: "copper air terminals", quantity: 7, unit_price: 41}
    - {description: "braided conductor", quantity: 180, unit_price: 4.25}
    - {description: "ground plates", quantity: 2, unit_price: 89}
    - {description: "glass ornament balls", quantity: 7, unit_price: 28}
- kind: receipt
  scanned: false
  text: |
    Card terminal slip and sales record
    Terminal 30881742, trace 001956
    Date 30.12.2025, time 16:48

    Article	Pcs	EUR
    Toboggan rental	3	36,00
    Headlamp rental	3	10,50
    Runner wax	1	7,90

    Sum	54,40
    Paid contactless, Debit ****0462
    All prices include statutory VAT.
    Please bring sledges back to the valley station by 21:30.
  fields: {shop: null, date: "2025-12-30", cashier: null, tax: null, total: 54.4}
  items:
    - {description: "Toboggan rental", quantity: 3, price: 36}
    - {description: "Headlamp rental", quantity: 3, price: 10.5}
    - {description: "Runner wax", quantity: 1, price: 7.9}
- kind: order
  scanned: false
  text: |
    Order acknowledgement

    Kemijoen Valjas Oy thanks Aurora Paws Mushing AB for order 90215, which we received on 18.9.2025.

    The following is now in production:
    - X-back harness, 36 pcs, 39,90 € / pc
    - Fleece bootie, 400 pcs, 1,35 € / pc
    - Snow hook, 4 pcs, 62,00 € / pc

    Total without VAT (export) 2 224,40 €

    The goods leave our factory on 20.10.2025 and will be delivered to you in Kiruna on 23.10.2025. Payment 14 days net.
  fields: {buyer: ["Aurora Paws Mushing AB", "Aurora Paws Mushing"], supplier: ["Kemijoen Valjas Oy", "Kemijoen Valjas"], order_number: "90215", order_date: "2025-09-18", delivery_date: "2025-10-23", total: 2224.4}
  items:
    - {description: "X-back harness", quantity: 36, unit_price: 39.9}
    - {description: "Fleece bootie", quantity: 400, unit_price: 1.35}
    - {description: "Snow hook", quantity: 4, unit_price: 62}
- kind: letter
  scanned: false
  text: |
    MEMO

    For: Ignatius Wanjohi, Dome Operations
    Written by: Perpetua Lindqvist-Amadi
    May 19, 2026

    Ignatius,

    The planetarium board met on May 14 and approved $23,900 for relamping the star projector. You can start calling contractors whenever it suits you. Please keep Rosalind in ticketing informed, since we would have to cancel about 12 school shows while the work goes on.

    Perpetua (ext. 4402)
  fields: {sender: "Perpetua Lindqvist-Amadi", recipient: "Ignatius Wanjohi", date: "2026-05-19", reference: null, deadline: null, amount: 23900}
- kind: invoice
  scanned: false
  text: |
    Payment reminder and copy of invoice

    Mdina Gilding Atelier has not yet received payment of invoice MG-118 from Banda San Girgor. The invoice fell due on 15 July 2025. It was for 2 regilded banner poles at €380.00 apiece and 6 carved finials at €95.00 apiece. With VAT of €239.40 added to the net €1,330.00, the total is €1,569.40.

    If you have already paid, please ring 2155 5094 and accept our apologies.
  fields: {seller: "Mdina Gilding Atelier", buyer: "Banda San Girgor", invoice_number: "MG-118", invoice_date: null, due_date: "2025-07-15", purchase_order_number: null, tax: 239.4, total: 1569.4}
  items:
    - {description: "regilded banner poles", quantity: 2, unit_price: 380}
    - {description: "carved finials", quantity: 6, unit_price: 95}
- kind: receipt
  scanned: true
  text: |
    MIRAJKAR TABLA HOUSE
    SITARMAKER GALLI MIRAJ 416410
    MOB 98555 01742
    BILL NO
    2286
    BILL DT
    27-JAN-2026
    PARTICULARS
    QTY
    AMT
    GOATSKIN HEAD
    2
    1700.00
    TUNING HAMMER
    1
    350.00
    RING CUSHION
    2
    450.00
    GRAND TOTAL
    RS 2500.00
    MODE
    CASH
    COMPOSITION TAXABLE PERSON
    NO EXCHANGE NO REFUND
    M/C 01 #5590
  fields: {shop: "MIRAJKAR TABLA HOUSE", date: "2026-01-27", cashier: null, tax: null, total: 2500}
  items:
    - {description: "GOATSKIN HEAD", quantity: 2, price: 1700}
    - {description: "TUNING HAMMER", quantity: 1, price: 350}
    - {description: "RING CUSHION", quantity: 2, price: 450}
- kind: order
  scanned: true
  text: |
    TELEPHONE ORDER PAD
    KALAMAZOO PINSETTER PARTS
    269 555 0151
    CUSTOMER
    GUTTERIDGE FAMILY LANES
    TAKEN BY
    VERN
    ORDER DATE
    11/18/2025
    12 X DISTRIBUTOR BELT @ 27.50
    40 X MAPLE PIN @ 19.00
    2 X LANE OIL JUG @ 112.00
    12 X PIT CUSHION RIVET @ 1.50
    1 X SWEEP MOTOR @ 489.00
    ORDER AMOUNT
    $1,821.00
    CALL CUSTOMER WHEN IN STOCK
    WHITE-OFFICE YELLOW-WHSE
  fields: {buyer: "GUTTERIDGE FAMILY LANES", supplier: "KALAMAZOO PINSETTER PARTS", order_number: null, order_date: "2025-11-18", delivery_date: null, total: 1821}
  items:
    - {description: "DISTRIBUTOR BELT", quantity: 12, unit_price: 27.5}
    - {description: "MAPLE PIN", quantity: 40, unit_price: 19}
    - {description: "LANE OIL JUG", quantity: 2, unit_price: 112}
    - {description: "PIT CUSHION RIVET", quantity: 12, unit_price: 1.5}
    - {description: "SWEEP MOTOR", quantity: 1, unit_price: 489}
- kind: letter
  scanned: true
  text: |
    NOTRE DAME BAY ICEBERG WATER LTD
    TWILLINGATE NL
    FINAL NOTICE
    ATTENTION
    GARFIELD PARDY
    NOTICE NO
    FN-0923
    MR PARDY,
    THE STORAGE TANK YOU HIRED ON JUNE 3, 2025 HAS
    NOT COME BACK. HIRE CHARGES NOW STAND AT
    $3,260.00. PAYMENT IN FULL IS REQUIRED BY
    NOVEMBER 28, 2025. CALL 709-555-0172 TO DISCUSS.
    CREDIT DEPARTMENT
    THIS NOTICE IS VALID WITHOUT SIGNATURE
    LTR3 V2.1
  fields: {sender: null, recipient: "GARFIELD PARDY", date: null, reference: "FN-0923", deadline: "2025-11-28", amount: 3260}
- kind: invoice
  scanned: true
  text: |
    RCVD AP 0457
    FROM
    KUTTANAD COIR & CAULKING WORKS
    ALAPPUZHA 688011
    BILL OF SUPPLY
    SERIAL NO
    KC/311
    DATE OF ISSUE
    23/06/2025
    RECEIVER
    VEMBANAD KETTUVALLAM CRUISES
    PO NO
    VKC-58
    HULL RESTITCHING
    1 JOB X 84,000.00
    CASHEW RESIN TIN
    16 NOS X 1,250.00
    BAMBOO ROOF MAT
    22 NOS X 900.00
    BILL AMOUNT
    RS. 1,23,800.00
    SUBJECT TO ALAPPUZHA JURISDICTION
  fields: {seller: "KUTTANAD COIR & CAULKING WORKS", buyer: "VEMBANAD KETTUVALLAM CRUISES", invoice_number: "KC/311", invoice_date: "2025-06-23", due_date: null, purchase_order_number: "VKC-58", tax: null, total: 123800}
  items:
    - {description: "HULL RESTITCHING", quantity: 1, unit_price: 84000}
    - {description: "CASHEW RESIN TIN", quantity: 16, unit_price: 1250}
    - {description: "BAMBOO ROOF MAT", quantity: 22, unit_price: 900}
- kind: receipt
  scanned: false
  text: |
    Duplicate receipt
    Piste & Plastron Fencing Outfitters
    77 Sparks Lane, Kingston ON
    HST# 70318 5524

    Your associate today was Desrosiers K.

    Epee blade                     89.00
    Body cord (2 @ 27.50)          55.00

    Items subtotal                144.00
    HST 13%                        18.72
    You paid                     $162.72
    Mastercard 5108

    Blades cannot be returned once wired. Club night is every Thursday at 7.
  fields: {shop: ["Piste & Plastron Fencing Outfitters", "Piste & Plastron"], date: null, cashier: ["Desrosiers K.", "Desrosiers K", "Desrosiers"], tax: 18.72, total: 162.72}
  items:
    - {description: "Epee blade", quantity: null, price: 89}
    - {description: "Body cord", quantity: 2, price: 55}
- kind: order
  scanned: false
  text: |
    To: sales@example.net
    Subject: Repeat order for the canting room

    Salam, good afternoon.

    This is Norhayati from Batik Seri Chendering. Same as last time, please:

    25 x Paraffin wax block @ RM18.00
    10 x Copper canting pen @ RM12.50
    4 x Sodium silicate drum @ RM96.00

    Please deliver on 13 February 2026, before Friday prayers. Our shop is closed from 16 to 18 February. Send the bill along with the lorry driver.

    Terima kasih
  fields: {buyer: "Batik Seri Chendering", supplier: null, order_number: null, order_date: null, delivery_date: "2026-02-13", total: null}
  items:
    - {description: "Paraffin wax block", quantity: 25, unit_price: 18}
    - {description: "Copper canting pen", quantity: 10, unit_price: 12.5}
    - {description: "Sodium silicate drum", quantity: 4, unit_price: 96}
- kind: letter
  scanned: false
  text: |
    Zubizarreta Heir Tracing
    Calle Ledesma 19, Bilbao
    Case ZH-1907

    Mr Winthrop Etcheverry
    Elko, Nevada

    27 February 2026

    Dear Mr Etcheverry,

    My colleague Maite Olano has found a baptism record of 14 May 1931 that appears to link you to an unclaimed estate in Biscay. We cannot yet say what it is worth. If you would like us to go on, send a copy of your father's birth certificate whenever you are able.

    Cordially,
    Garbiñe Urrutikoetxea, Partner
  fields: {sender: "Garbiñe Urrutikoetxea", recipient: ["Winthrop Etcheverry", "Mr Winthrop Etcheverry"], date: "2026-02-27", reference: "ZH-1907", deadline: null, amount: null}
