# Model-written and model-labelled. Every name in it is fictional.
- kind: invoice
  scanned: false
  text: |
    Pennywhistle Joinery Ltd
    Unit 6, Tanyard Lane, Ludlow SY8 1QD
    VAT Reg. GB 418 2273 06

    Invoice to: The Drover's Rest Hotel
    14 Corve Street, Ludlow

    Invoice no. PJ-2291        Date: 17 February 2026
    Your order: DR/558         Pay by: 19 March 2026

    Description             Qty    Each       Amount
    Oak window board        6      £48.50     £291.00
    Fire door, hung         2      £315.00    £630.00
    Brass kick plate        2      £22.75     £45.50

    Net £966.50
    VAT at 20% £193.30
    Total payable £1,159.80
  fields: {seller: ["Pennywhistle Joinery Ltd", "Pennywhistle Joinery"], buyer: ["The Drover's Rest Hotel", "Drover's Rest Hotel"], invoice_number: "PJ-2291", invoice_date: "2026-02-17", due_date: "2026-03-19", purchase_order_number: "DR/558", tax: 193.30, total: 1159.80}
  items:
    - {description: "Oak window board", quantity: 6, unit_price: 48.50}
    - {description: ["Fire door, hung", "Fire door"], quantity: 2, unit_price: 315}
    - {description: "Brass kick plate", quantity: 2, unit_price: 22.75}
- kind: invoice
  scanned: false
  text: |
    From: Marisol Etcheverry <billing@bluegillpress.example.com>
    To: ap@tamarackdental.example.com
    Subject: Invoice #7734

    Hello,

    This is invoice #7734, dated April 6, 2026, from Bluegill Press LLC to Tamarack Family Dental. We printed 500 appointment cards at $0.18 each and 3 vinyl banners at $64.00 each, which you picked up on April 2. With sales tax of $16.92, your bill comes to $298.92. Terms are Net 30.

    Call (517) 555-0142 with any questions.
    Marisol
  fields: {seller: ["Bluegill Press LLC", "Bluegill Press"], buyer: "Tamarack Family Dental", invoice_number: ["#7734", "7734"], invoice_date: "2026-04-06", due_date: null, purchase_order_number: null, tax: 16.92, total: 298.92}
  items:
    - {description: "appointment cards", quantity: 500, unit_price: 0.18}
    - {description: "vinyl banners", quantity: 3, unit_price: 64}
- kind: invoice
  scanned: false
  text: |
    INVOICE RE-2025-0864

    Customer
    Brouwerij Zandhoek B.V.
    Kadeweg 21, 8011 Zwolle, Netherlands

    Issued 24.11.2025 | Shipped 20.11.2025 | Customer no. 10377

    Pos | Article | Quantity | Unit price | Line total
    1 | Butterfly valve DN50 | 12 | 86,40 € | 1.036,80 €
    2 | Silicone gasket set | 40 | 3,15 € | 126,00 €

    Invoice amount: 1.162,80 €
    Intra-community supply, reverse charge applies.
    Please remit by 22.12.2025.

    Falkenrath Armaturen GmbH · Am Stellwerk 9 · 58095 Hagen
  fields: {seller: ["Falkenrath Armaturen GmbH", "Falkenrath Armaturen"], buyer: ["Brouwerij Zandhoek B.V.", "Brouwerij Zandhoek"], invoice_number: "RE-2025-0864", invoice_date: "2025-11-24", due_date: "2025-12-22", purchase_order_number: null, tax: null, total: 1162.80}
  items:
    - {description: "Butterfly valve DN50", quantity: 12, unit_price: 86.40}
    - {description: "Silicone gasket set", quantity: 40, unit_price: 3.15}
- kind: invoice
  scanned: false
  text: |
    TAX INVOICE (Original for Recipient)
    Kaveri Nandan Electricals Pvt. Ltd.
    Peenya 2nd Stage, Bengaluru 560058
    Ph: 080 5550 1187

    Bill No: KNE/25-26/412
    Dated: 14-Jan-2026
    Buyer's Order No: SGM-0932 dt. 05-Jan-2026
    Billed to: Sri Gomathi Spinning Mills, Erode
    Consignee: Velan Godowns, Perundurai

    Particulars	HSN	Qty	Rate	Value
    Induction motor 5 HP	8501	6	18,500.00	1,11,000.00
    Star-delta starter	8536	6	4,250.00	25,500.00

    Taxable value ₹1,36,500.00
    IGST @ 18% ₹24,570.00
    Grand Total ₹1,61,070.00
    Credit period: 45 days
  fields: {seller: ["Kaveri Nandan Electricals Pvt. Ltd.", "Kaveri Nandan Electricals Pvt. Ltd", "Kaveri Nandan Electricals"], buyer: "Sri Gomathi Spinning Mills", invoice_number: "KNE/25-26/412", invoice_date: "2026-01-14", due_date: null, purchase_order_number: "SGM-0932", tax: 24570, total: 161070}
  items:
    - {description: "Induction motor 5 HP", quantity: 6, unit_price: 18500}
    - {description: "Star-delta starter", quantity: 6, unit_price: 4250}
- kind: invoice
  scanned: false
  text: |
    Odalys Fenwick
    Piano tuning and repairs
    07700 900316

    3rd June 2026

    Invoice for Larkrise Community Choir

    2 x Upright piano tuning @ £70
    5 x Replacement bass string @ £14

    Amount owing: £210

    Work carried out on 28 May. I am not VAT registered. A bank transfer when convenient would be lovely, thank you.
  fields: {seller: "Odalys Fenwick", buyer: "Larkrise Community Choir", invoice_number: null, invoice_date: "2026-06-03", due_date: null, purchase_order_number: null, tax: null, total: 210}
  items:
    - {description: "Upright piano tuning", quantity: 2, unit_price: 70}
    - {description: "Replacement bass string", quantity: 5, unit_price: 14}
- kind: invoice
  scanned: false
  text: |
    Tax Invoice 00518
    Wattlebird Irrigation Pty Ltd | ABN 47 205 913 668

    AMOUNT DUE $1,026.30 by 28/08/2026

    Client: Corrigan Flat Vineyards
    Site: Block 7, Sturt Road, Renmark SA
    Date of issue: 29/07/2026
    Job card: J-3306

    Qty  Item                    Price ex GST
    4    Drip line 200 m roll    129.00
    3    Solenoid valve          44.00
    3    Technician hour         95.00

    Subtotal 933.00
    GST 93.30
    Total inc. GST 1,026.30
  fields: {seller: ["Wattlebird Irrigation Pty Ltd", "Wattlebird Irrigation"], buyer: "Corrigan Flat Vineyards", invoice_number: "00518", invoice_date: "2026-07-29", due_date: "2026-08-28", purchase_order_number: null, tax: 93.30, total: 1026.30}
  items:
    - {description: ["Drip line 200 m roll", "Drip line"], quantity: 4, unit_price: 129}
    - {description: "Solenoid valve", quantity: 3, unit_price: 44}
    - {description: "Technician hour", quantity: 3, unit_price: 95}
- kind: invoice
  scanned: false
  text: |
    Thanks for choosing Northloon Software Inc.

    Your invoice is ready.
    Account holder: Beaudry & Okafor Architects
    Account ID: 88-20417
    Invoice ID: NL-C93051
    Customer PO: 2026-114

    Design suite annual seat — 8 @ CA$420.00 — CA$3,360.00

    HST (13%): CA$436.80
    Balance: CA$3,796.80

    Payment is due on 2026-10-15. Overdue accounts accrue interest at 1.5% monthly. Questions? Write to help@northloon.example.com.
  fields: {seller: ["Northloon Software Inc.", "Northloon Software Inc", "Northloon Software"], buyer: "Beaudry & Okafor Architects", invoice_number: "NL-C93051", invoice_date: null, due_date: "2026-10-15", purchase_order_number: "2026-114", tax: 436.80, total: 3796.80}
  items:
    - {description: "Design suite annual seat", quantity: 8, unit_price: 420}
- kind: invoice
  scanned: false
  text: |
    Seri Kenanga Catering Sdn Bhd (1184407-K)
    27 Jalan Meranti 3, 47100 Puchong, Selangor
    Tel 03-5550 2718

    CASH SALE INVOICE
    No.: CS 10946
    Date: 21/05/2026
    Function date: 23/05/2026

    1) Buffet lunch, 80 pax x RM28.00 = RM2,240.00
    2) Canopy rental, 2 units x RM180.00 = RM360.00
    3) Teh tarik urn, 3 units x RM60.00 = RM180.00

    Sub-total RM2,780.00
    Service tax 6% RM166.80
    Nett total RM2,946.80
  fields: {seller: ["Seri Kenanga Catering Sdn Bhd", "Seri Kenanga Catering"], buyer: null, invoice_number: "CS 10946", invoice_date: "2026-05-21", due_date: null, purchase_order_number: null, tax: 166.80, total: 2946.80}
  items:
    - {description: "Buffet lunch", quantity: 80, unit_price: 28}
    - {description: "Canopy rental", quantity: 2, unit_price: 180}
    - {description: "Teh tarik urn", quantity: 3, unit_price: 60}
- kind: invoice
  scanned: true
  text: |
    SCN 0041-A
    HOLLOWAY CREEK FASTENERS INC.
    2210 FOUNDRY AVE, TOLEDO OH 43605
    INVOICE NO.
    604418
    INVOICE DATE
    03/16/2026
    SOLD TO
    BRANNIGAN TRAILER WORKS
    SHIP TO
    MIDLAKE COATINGS, DOCK 4
    CUST P.O.
    B-77120
    TERMS
    2% 10 NET 30
    QTY DESCRIPTION UNIT EXTENSION
    200 HEX BOLT ZINC 0.42 84.00
    200 NYLON LOCK NUT 0.15 30.00
    24 U-BOLT KIT 7.80 187.20
    FREIGHT
    18.00
    SALES TAX
    21.84
    PAY THIS AMOUNT
    $341.04
    FORM 12R
  fields: {seller: ["HOLLOWAY CREEK FASTENERS INC.", "HOLLOWAY CREEK FASTENERS INC", "HOLLOWAY CREEK FASTENERS"], buyer: "BRANNIGAN TRAILER WORKS", invoice_number: "604418", invoice_date: "2026-03-16", due_date: null, purchase_order_number: "B-77120", tax: 21.84, total: 341.04}
  items:
    - {description: "HEX BOLT ZINC", quantity: 200, unit_price: 0.42}
    - {description: "NYLON LOCK NUT", quantity: 200, unit_price: 0.15}
    - {description: "U-BOLT KIT", quantity: 24, unit_price: 7.80}
- kind: invoice
  scanned: true
  text: |
    GLENARRA LINEN SERVICES
    TUAM ROAD, GALWAY
    SALES INVOICE
    ACCOUNT
    SEAPINK GUESTHOUSE
    DOCUMENT NO
    SI-30972
    TAX POINT
    30 SEP 2025
    PAYMENT DUE
    31 OCT 2025
    SERVICE
    QTY
    RATE
    VALUE
    DOUBLE SHEET LAUNDERED
    120
    1.60
    192.00
    BATH TOWEL LAUNDERED
    160
    0.85
    136.00
    GOODS
    328.00
    VAT 13.5%
    44.28
    TOTAL EUR
    372.28
    RT07 *30972* P1/1
  fields: {seller: "GLENARRA LINEN SERVICES", buyer: "SEAPINK GUESTHOUSE", invoice_number: "SI-30972", invoice_date: "2025-09-30", due_date: "2025-10-31", purchase_order_number: null, tax: 44.28, total: 372.28}
  items:
    - {description: "DOUBLE SHEET LAUNDERED", quantity: 120, unit_price: 1.60}
    - {description: "BATH TOWEL LAUNDERED", quantity: 160, unit_price: 0.85}
- kind: invoice
  scanned: true
  text: |
    ||| 7719 0034
    TECK HUAT LEE TYRE TRADING
    NO 8 JALAN PERUSAHAAN 2, 31400 IPOH
    TEL: 05-555 0931
    INVOICE
    M/S
    RIMBA JAYA LOGISTIK SDN BHD
    INV NO :
    T-08815
    DATE :
    19-12-2025
    VEHICLE :
    AKR 4127
    TERMS :
    C.O.D.
    4 X LORRY TYRE 7.50R16 @ 465.00 1,860.00
    4 X WHEEL BALANCING @ 15.00 60.00
    TOTAL (RM)
    1,920.00
    GOODS SOLD ARE NOT RETURNABLE
    E.& O.E.
  fields: {seller: "TECK HUAT LEE TYRE TRADING", buyer: ["RIMBA JAYA LOGISTIK SDN BHD", "RIMBA JAYA LOGISTIK"], invoice_number: "T-08815", invoice_date: "2025-12-19", due_date: null, purchase_order_number: null, tax: null, total: 1920}
  items:
    - {description: ["LORRY TYRE 7.50R16", "LORRY TYRE"], quantity: 4, unit_price: 465}
    - {description: "WHEEL BALANCING", quantity: 4, unit_price: 15}
- kind: invoice
  scanned: true
  text: |
    BATCH 22 IMG 0187
    INVOICE - CONTINUATION SHEET
    NUMBER
    Q55106
    CHARGE TO
    KOWHAI RIDGE VETERINARY CLINIC
    ORDER REF
    KR2048
    ITEM | QTY | PRICE
    NITRILE GLOVES BOX | 10 | 12.50
    GAUZE SWAB PACK | 25 | 3.20
    SUTURE KIT | 6 | 19.00
    SHARPS BIN | 2 | 12.50
    SALINE BAG | 30 | 4.20
    GST 15%
    70.50
    TOTAL NZD
    540.50
    DUE
    20 MAY 2026
    REMIT TO
    TUIVALE MEDICAL SUPPLIES LIMITED
  fields: {seller: ["TUIVALE MEDICAL SUPPLIES LIMITED", "TUIVALE MEDICAL SUPPLIES"], buyer: "KOWHAI RIDGE VETERINARY CLINIC", invoice_number: "Q55106", invoice_date: null, due_date: "2026-05-20", purchase_order_number: "KR2048", tax: 70.50, total: 540.50}
  items:
    - {description: ["NITRILE GLOVES BOX", "NITRILE GLOVES"], quantity: 10, unit_price: 12.50}
    - {description: "GAUZE SWAB PACK", quantity: 25, unit_price: 3.20}
    - {description: "SUTURE KIT", quantity: 6, unit_price: 19}
    - {description: "SHARPS BIN", quantity: 2, unit_price: 12.50}
    - {description: "SALINE BAG", quantity: 30, unit_price: 4.20}
- kind: receipt
  scanned: false
  text: |
    Dunmore's Corner Hardware
    418 Alder St, Boise, ID 83702
    (208) 555-0177

    05/14/2026 10:42 AM   Reg 2
    Your cashier today: Terrence

    Painter's tape          6.49
    2 x Roller cover       11.98
    Interior primer        27.99

    Subtotal               46.46
    Tax 6%                  2.79
    Total                 $49.25
    Cash                   60.00
    Change                 10.75

    Returns accepted through 06/13/2026.
  fields: {shop: "Dunmore's Corner Hardware", date: "2026-05-14", cashier: "Terrence", tax: 2.79, total: 49.25}
  items:
    - {description: "Painter's tape", quantity: null, price: 6.49}
    - {description: "Roller cover", quantity: 2, price: 11.98}
    - {description: "Interior primer", quantity: null, price: 27.99}
- kind: receipt
  scanned: false
  text: |
    The Crooked Kettle
    9 Sheep Street, Skipton
    Table 5, two covers

    2 Flat white £7.20
    1 Cheese scone £3.95
    1 Leek and potato soup £6.50

    To pay £17.65
    Contactless ****4402 £17.65
    Auth 093311

    Sat 7 Mar 2026, 12:18
    Prices include VAT. Do pop in again!
  fields: {shop: ["The Crooked Kettle", "Crooked Kettle"], date: "2026-03-07", cashier: null, tax: null, total: 17.65}
  items:
    - {description: "Flat white", quantity: 2, price: 7.20}
    - {description: "Cheese scone", quantity: 1, price: 3.95}
    - {description: "Leek and potato soup", quantity: 1, price: 6.50}
- kind: receipt
  scanned: false
  text: |
    Subject: Your e-receipt

    Hi Joanne,

    Thanks for shopping at Spruce Hollow Outfitters on January 22, 2026. You bought 3 merino socks for $56.85 altogether and 1 headlamp for $44.00. GST added $5.04, so we charged $105.89 to your Visa ending 7718. You were served by Anika at our Canmore store.

    You now have 1,240 trail points, good until December 31, 2026.
  fields: {shop: "Spruce Hollow Outfitters", date: "2026-01-22", cashier: "Anika", tax: 5.04, total: 105.89}
  items:
    - {description: "merino socks", quantity: 3, price: 56.85}
    - {description: "headlamp", quantity: 1, price: 44}
- kind: receipt
  scanned: false
  text: |
    Cash Memo No. 3318
    Anandvan Book & Stationery Mart
    Karve Road, Pune 411004
    Date: 18/08/2025

    Item | Qty | Rate | Amt
    Long notebook | 6 | 65 | 390
    Gel pen blue | 10 | 12 | 120
    Box file | 4 | 110 | 440
    Stapler | 1 | 120 | 120

    Net amount: Rs. 1,070/-
    Paid by UPI, ref 523018847710
    No exchange without memo.
  fields: {shop: "Anandvan Book & Stationery Mart", date: "2025-08-18", cashier: null, tax: null, total: 1070}
  items:
    - {description: "Long notebook", quantity: 6, price: 390}
    - {description: "Gel pen blue", quantity: 10, price: 120}
    - {description: "Box file", quantity: 4, price: 440}
    - {description: "Stapler", quantity: 1, price: 120}
- kind: receipt
  scanned: false
  text: |
    Welcome to
    Papelaria Andorinha Azul
    Rua das Taipas 52, Porto
    Customer copy (English)

    Sketchbook A4	14,90
    Watercolour set	32,50
    Cork pencil case	8,60

    Amount paid	56,00 EUR
    of which VAT 23%	10,47 EUR
    Debit card	56,00 EUR

    Operator: Inês Valadares
    Ticket 02/11873 - 26.04.2026 16:05
  fields: {shop: "Papelaria Andorinha Azul", date: "2026-04-26", cashier: "Inês Valadares", tax: 10.47, total: 56}
  items:
    - {description: "Sketchbook A4", quantity: null, price: 14.90}
    - {description: "Watercolour set", quantity: null, price: 32.50}
    - {description: "Cork pencil case", quantity: null, price: 8.60}
- kind: receipt
  scanned: false
  text: |
    Receipt, stall 31

    Yellowbox Gully Honey
    Find us at the showground every second Sunday
    0491 570 158

    2 x Raw honey 1kg ... $36
    3 x Beeswax candle ... $27
    1 x Honeycomb tray ... $15

    All up: $78
    Cash received $100, change given $22
    Bring your jar back for $1 off next time.
  fields: {shop: "Yellowbox Gully Honey", date: null, cashier: null, tax: null, total: 78}
  items:
    - {description: ["Raw honey 1kg", "Raw honey"], quantity: 2, price: 36}
    - {description: "Beeswax candle", quantity: 3, price: 27}
    - {description: "Honeycomb tray", quantity: 1, price: 15}
- kind: receipt
  scanned: false
  text: |
    Self-service checkout 04
    Transaction 5582-0917
    2026/02/27 18:51

    Paraffin lamp oil        R 64,99
    Braai charcoal 5kg       R 89,99
    Firelighters             R 24,99
    Steel tongs              R 49,99

    Items: 4
    Total due                R 229,96
    VAT included @ 15%       R 29,99
    Card tendered            R 229,96

    Thank you for supporting Karoobos Home Store
    Customer care 021 555 0164
  fields: {shop: "Karoobos Home Store", date: "2026-02-27", cashier: null, tax: 29.99, total: 229.96}
  items:
    - {description: "Paraffin lamp oil", quantity: null, price: 64.99}
    - {description: ["Braai charcoal 5kg", "Braai charcoal"], quantity: null, price: 89.99}
    - {description: "Firelighters", quantity: null, price: 24.99}
    - {description: "Steel tongs", quantity: null, price: 49.99}
- kind: receipt
  scanned: false
  text: |
    Merlow Key & Shoe Bar
    #B1-22, 60 Tampines Walk, Singapore
    Duplicate receipt 004127

    Attended by Wei Lun

    Heel replacement (qty 2, S$14.00 each)   S$28.00

    Member discount -S$2.80
    You paid S$25.20 by NETS

    Workmanship is guaranteed for 60 days. Please keep this slip as proof of payment.
  fields: {shop: "Merlow Key & Shoe Bar", date: null, cashier: "Wei Lun", tax: null, total: 25.20}
  items:
    - {description: "Heel replacement", quantity: 2, price: 28}
- kind: receipt
  scanned: true
  text: |
    RESTORAN SELERA TANJUNG EMAS
    (002741185-W)
    12 JALAN BUNGA RAYA, 75100 MELAKA
    BILL NO
    R0048812
    DATE
    15/10/2025 13:27
    CASHIER
    NURUL
    DESC QTY U/P AMT
    NASI LEMAK AYAM 2 11.50 23.00
    MEE GORENG 1 8.50 8.50
    LIMAU AIS 3 3.00 9.00
    SUBTOTAL
    40.50
    SST 6%
    2.43
    ROUNDING
    0.02
    TOTAL RM
    42.95
    CASH
    50.00
    CHANGE
    7.05
  fields: {shop: "RESTORAN SELERA TANJUNG EMAS", date: "2025-10-15", cashier: "NURUL", tax: 2.43, total: 42.95}
  items:
    - {description: "NASI LEMAK AYAM", quantity: 2, price: 23}
    - {description: "MEE GORENG", quantity: 1, price: 8.50}
    - {description: "LIMAU AIS", quantity: 3, price: 9}
- kind: receipt
  scanned: true
  text: |
    0093 117 4420
    FELLGATE MOTOR SPARES
    KENDAL LA9 6NZ
    TEL 01632 960471
    WIPER BLADE
    12.99
    SCREENWASH 5L
    6.50
    HEADLAMP BULB H7
    9.49
    BALANCE DUE
    £28.98
    MASTERCARD
    £28.98
    VAT RATE
    20%
    NET
    24.15
    VAT
    4.83
    TILL 03
    23/01/26 08:14
    AID A0000000041010
    PLEASE RETAIN FOR YOUR RECORDS
  fields: {shop: "FELLGATE MOTOR SPARES", date: "2026-01-23", cashier: null, tax: 4.83, total: 28.98}
  items:
    - {description: "WIPER BLADE", quantity: null, price: 12.99}
    - {description: ["SCREENWASH 5L", "SCREENWASH"], quantity: null, price: 6.50}
    - {description: ["HEADLAMP BULB H7", "HEADLAMP BULB"], quantity: null, price: 9.49}
- kind: receipt
  scanned: true
  text: |
    PINYON MESA MARKET
    STORE 0216 FLAGSTAFF AZ
    MANAGER
    DALE HUTCHERSON
    CHECKER
    ROSA M
    071142 CORN TORTILLAS 3.29 F
    088310 PINTO BEANS 2.19 F
    040771 JACK CHEESE 5.79 F
    052906 SALSA VERDE 3.29 F
    019455 LARGE EGGS 4.49 F
    **** TOTAL
    19.05
    DEBIT TEND
    19.05
    CHANGE DUE
    0.00
    NOV 08 2025 17:33
    TC# 8841 2207 9153
  fields: {shop: "PINYON MESA MARKET", date: "2025-11-08", cashier: "ROSA M", tax: null, total: 19.05}
  items:
    - {description: "CORN TORTILLAS", quantity: null, price: 3.29}
    - {description: "PINTO BEANS", quantity: null, price: 2.19}
    - {description: "JACK CHEESE", quantity: null, price: 5.79}
    - {description: "SALSA VERDE", quantity: null, price: 3.29}
    - {description: "LARGE EGGS", quantity: null, price: 4.49}
- kind: receipt
  scanned: true
  text: |
    ~~ X7 00Z
    BANKSIA POINT GARDEN CENTRE
    ABN 82 640 117 395
    RECEIPT
    SALE NO
    771204
    ITEM
    QTY
    AMOUNT
    POTTING MIX 25L
    3
    35.85
    TERRACOTTA POT
    2
    44.00
    TOTAL AUD
    79.85
    INCLUDES GST OF
    7.26
    EFTPOS
    79.85
    APPROVED 00
    OPEN 7 DAYS 8AM TO 5PM
  fields: {shop: "BANKSIA POINT GARDEN CENTRE", date: null, cashier: null, tax: 7.26, total: 79.85}
  items:
    - {description: ["POTTING MIX 25L", "POTTING MIX"], quantity: 3, price: 35.85}
    - {description: "TERRACOTTA POT", quantity: 2, price: 44}
- kind: order
  scanned: false
  text: |
    Cedar Bluff Charter School
    PURCHASE ORDER 26-0381

    Vendor: Inkwright Classroom Supply Co.
    Vendor ID: V1192
    Ship to: Annex Receiving, 77 Quarry Rd, Knoxville, TN

    Ordered: July 13, 2026
    Needed by: August 3, 2026

    Item                  Qty   Unit Cost   Ext. Cost
    Student desk          30    $112.00     $3,360.00
    Stacking chair        30    $38.50      $1,155.00
    Magnetic whiteboard   2     $249.00     $498.00

    Shipping $175.00
    PO total $5,188.00
    Approved by L. Marchetti
  fields: {buyer: "Cedar Bluff Charter School", supplier: ["Inkwright Classroom Supply Co.", "Inkwright Classroom Supply Co", "Inkwright Classroom Supply"], order_number: "26-0381", order_date: "2026-07-13", delivery_date: "2026-08-03", total: 5188}
  items:
    - {description: "Student desk", quantity: 30, unit_price: 112}
    - {description: "Stacking chair", quantity: 30, unit_price: 38.50}
    - {description: "Magnetic whiteboard", quantity: 2, unit_price: 249}
- kind: order
  scanned: false
  text: |
    Sent: 9 March 2026 06:52
    To: Thornleigh Mill Flours
    Subject: This week's order

    Morning Gareth,

    Could you send us 12 sacks of strong white flour at £21.40 a sack and 4 sacks of dark rye at £26.00 a sack? We need them on the van for delivery on 12 March 2026. Back door as usual, please.

    Cheers,
    Bronwen
    Little Wren Bakehouse
    01632 960228
  fields: {buyer: "Little Wren Bakehouse", supplier: "Thornleigh Mill Flours", order_number: null, order_date: "2026-03-09", delivery_date: "2026-03-12", total: null}
  items:
    - {description: ["strong white flour", "sacks of strong white flour"], quantity: 12, unit_price: 21.40}
    - {description: ["dark rye", "sacks of dark rye"], quantity: 4, unit_price: 26}
- kind: order
  scanned: false
  text: |
    Order confirmation from Verrerie Montclary SAS

    We have recorded the following order, placed on 16/09/2025 by Hotel Solvinden AB, under number CDE-48820.

    144 x Wine glass 35 cl at 4,80 € each
    24 x Water carafe at 13,50 € each
    60 x Dessert bowl at 4,80 € each

    Order value: 1 303,20 €

    Our quotation D-2217 of 02/09/2025 applies. The carrier will contact you to arrange a delivery day.
  fields: {buyer: ["Hotel Solvinden AB", "Hotel Solvinden"], supplier: ["Verrerie Montclary SAS", "Verrerie Montclary"], order_number: "CDE-48820", order_date: "2025-09-16", delivery_date: null, total: 1303.20}
  items:
    - {description: ["Wine glass 35 cl", "Wine glass"], quantity: 144, unit_price: 4.80}
    - {description: "Water carafe", quantity: 24, unit_price: 13.50}
    - {description: "Dessert bowl", quantity: 60, unit_price: 4.80}
- kind: order
  scanned: false
  text: |
    P.O. No. AHF/PUR/1176          Dt. 22.04.2026

    To,
    M/s Rajhans Corrugators
    GIDC Estate, Vapi 396195

    Kindly supply the following as per your offer dated 15.04.2026:

    Sr	Material	Nos	Rate (Rs.)
    1	Printed carton 5-ply	5,000	31.00
    2	Partition insert	10,000	2.75

    Basic value Rs. 1,82,500
    GST Rs. 9,125
    Total order value Rs. 1,91,625
    Delivery: within three weeks of artwork approval

    For Amrutvel Herbal Foods LLP
    Authorised Signatory
  fields: {buyer: ["Amrutvel Herbal Foods LLP", "Amrutvel Herbal Foods"], supplier: ["Rajhans Corrugators", "M/s Rajhans Corrugators"], order_number: "AHF/PUR/1176", order_date: "2026-04-22", delivery_date: null, total: 191625}
  items:
    - {description: ["Printed carton 5-ply", "Printed carton"], quantity: 5000, unit_price: 31}
    - {description: "Partition insert", quantity: 10000, unit_price: 2.75}
- kind: order
  scanned: false
  text: |
    Good news, your order is in!

    Order #W903317 with Paddlefoot Marine Supply
    Estimated arrival: Tuesday, June 16, 2026

    Billing: Kettle Narrows Canoe Club
    Shipping: c/o Devon Achterberg, 5 Wharf Lane, Kenora ON

    Adult life vest × 10, $59.00 ea.
    Throw rope × 4, $27.50 ea.

    Merchandise $700.00
    HST $91.00
    Charged to card $791.00

    Need to make a change? Call 1-800-555-0119.
  fields: {buyer: "Kettle Narrows Canoe Club", supplier: "Paddlefoot Marine Supply", order_number: ["#W903317", "W903317"], order_date: null, delivery_date: "2026-06-16", total: 791}
  items:
    - {description: "Adult life vest", quantity: 10, unit_price: 59}
    - {description: "Throw rope", quantity: 4, unit_price: 27.50}
- kind: order
  scanned: false
  text: |
    Trade order form

    Ordered by: Saltbush Physio Group
    Contact: Imogen Tran, (08) 5550 3391
    Date: 2 Feb 2026
    Account code: SPG04

    | Product | Unit price | Units |
    | Resistance band roll | $42.00 | 5 |
    | Rigid strapping tape | $6.90 | 48 |
    | Foam roller | $24.00 | 8 |
    | Massage cream tub | $31.50 | 5 |

    Please send when in stock and add freight to our account.
  fields: {buyer: "Saltbush Physio Group", supplier: null, order_number: null, order_date: "2026-02-02", delivery_date: null, total: null}
  items:
    - {description: "Resistance band roll", quantity: 5, unit_price: 42}
    - {description: "Rigid strapping tape", quantity: 48, unit_price: 6.90}
    - {description: "Foam roller", quantity: 8, unit_price: 24}
    - {description: "Massage cream tub", quantity: 5, unit_price: 31.50}
- kind: order
  scanned: false
  text: |
    Zurich, 28 October 2025

    Dear Ms Kowalczyk,

    Aarwald Labortechnik AG hereby orders from Optyka Brzezina Sp. z o.o. 15 achromatic lens assemblies at CHF 286.00 apiece, for a total of CHF 4'290.00. Please show our order number 4500718823 on all shipping papers. The goods are to reach our warehouse on 5 December 2025. Payment follows 60 days after inspection, under framework agreement FA-19.

    Kind regards
    Reto Imboden, Procurement
  fields: {buyer: ["Aarwald Labortechnik AG", "Aarwald Labortechnik"], supplier: ["Optyka Brzezina Sp. z o.o.", "Optyka Brzezina"], order_number: "4500718823", order_date: "2025-10-28", delivery_date: "2025-12-05", total: 4290}
  items:
    - {description: "achromatic lens assemblies", quantity: 15, unit_price: 286}
- kind: order
  scanned: false
  text: |
    Hi Mr Ravi,

    New order for Bayu Segar Frozen Sdn Bhd, same prices as last month:

    - 20 x Tiger prawn 1kg @ RM46.00
    - 15 x Squid ring pack @ RM19.50
    - 30 x Fish ball pack @ RM7.20

    Should be RM1,428.50 in all. Please deliver on 17 April 2026 before 10am. Driver can ring 012-555 0846.

    Thanks,
    Purchasing, Lotus Pier Steamboat
  fields: {buyer: "Lotus Pier Steamboat", supplier: ["Bayu Segar Frozen Sdn Bhd", "Bayu Segar Frozen"], order_number: null, order_date: null, delivery_date: "2026-04-17", total: 1428.50}
  items:
    - {description: ["Tiger prawn 1kg", "Tiger prawn"], quantity: 20, unit_price: 46}
    - {description: ["Squid ring pack", "Squid ring"], quantity: 15, unit_price: 19.50}
    - {description: ["Fish ball pack", "Fish ball"], quantity: 30, unit_price: 7.20}
- kind: order
  scanned: true
  text: |
    FAX 01632 960755 P.01
    OFFICIAL ORDER
    MARLPIT CIVIL ENGINEERING PLC
    ORDER NO
    MC/7724/19
    RAISED
    18/05/2026
    SUPPLIER
    STANEDGE CONCRETE PRODUCTS
    DELIVER TO
    SITE COMPOUND B, RINGWAY, DERBY
    DATE REQUIRED
    27/05/2026
    GOODS
    QUANTITY
    PRICE EACH
    HALF BATTERED KERB
    180
    8.35
    GULLY POT
    12
    54.00
    ORDER TOTAL
    £2,151.00
    COST CODE 41-220
  fields: {buyer: ["MARLPIT CIVIL ENGINEERING PLC", "MARLPIT CIVIL ENGINEERING"], supplier: "STANEDGE CONCRETE PRODUCTS", order_number: "MC/7724/19", order_date: "2026-05-18", delivery_date: "2026-05-27", total: 2151}
  items:
    - {description: "HALF BATTERED KERB", quantity: 180, unit_price: 8.35}
    - {description: "GULLY POT", quantity: 12, unit_price: 54}
- kind: order
  scanned: true
  text: |
    DOC ID 55A-0902
    PURCHASE ORDER
    VENDOR
    REDSTEM AG CHEMICAL CORP
    BILL TO
    OSTRANDER ORCHARDS LLC
    YAKIMA WA 98902
    P.O. #
    11846
    P.O. DATE
    2/24/26
    SHIP VIA
    BEST WAY
    DELIVERY
    ASAP
    LN QTY DESCRIPTION UNIT PRICE
    1 16 DORMANT OIL DRUM 212.00
    2 40 CALCIUM NITRATE BAG 23.75
    3 100 PHEROMONE TRAP 5.60
    NOTIFY US OF ANY BACKORDER
    WHITE-VENDOR YELLOW-FILE
  fields: {buyer: ["OSTRANDER ORCHARDS LLC", "OSTRANDER ORCHARDS"], supplier: ["REDSTEM AG CHEMICAL CORP", "REDSTEM AG CHEMICAL"], order_number: "11846", order_date: "2026-02-24", delivery_date: null, total: null}
  items:
    - {description: "DORMANT OIL DRUM", quantity: 16, unit_price: 212}
    - {description: "CALCIUM NITRATE BAG", quantity: 40, unit_price: 23.75}
    - {description: "PHEROMONE TRAP", quantity: 100, unit_price: 5.60}
- kind: order
  scanned: true
  text: |
    *LPO* 000 318 K
    LOCAL PURCHASE ORDER
    FROM
    AL WAHA CREST FACILITIES LLC
    PO BOX 48117 DUBAI
    TO
    SANDPIPER COOLING PARTS FZE
    LPO NUMBER
    AWC-5093
    DATED
    11 JAN 2026
    QUOTE REF
    SQ-8841
    8 X FAN COIL MOTOR @ 340.00
    2,720.00
    50 X PLEATED AIR FILTER @ 18.00
    900.00
    SUB TOTAL
    3,620.00
    VAT 5%
    181.00
    GRAND TOTAL AED
    3,801.00
  fields: {buyer: ["AL WAHA CREST FACILITIES LLC", "AL WAHA CREST FACILITIES"], supplier: ["SANDPIPER COOLING PARTS FZE", "SANDPIPER COOLING PARTS"], order_number: "AWC-5093", order_date: "2026-01-11", delivery_date: null, total: 3801}
  items:
    - {description: "FAN COIL MOTOR", quantity: 8, unit_price: 340}
    - {description: "PLEATED AIR FILTER", quantity: 50, unit_price: 18}
- kind: order
  scanned: true
  text: |
    TIDEWRACK UNIFORMS LTD.
    HALIFAX NS 902-555-0133
    TELEPHONE ORDER SLIP
    CUSTOMER
    FOGBANK FERRY COMPANY
    TAKEN BY
    COLETTE
    DELIVER ON
    2026-09-21
    STYLE QTY EACH TOTAL
    DECK JACKET NAVY 14 88.00 1,232.00
    WOOL TOQUE 28 12.25 343.00
    TOTAL
    $1,575.00
    DEPOSIT RECEIVED
    $500.00
    LOGO ON FILE
    REV 3 // 0X44
  fields: {buyer: "FOGBANK FERRY COMPANY", supplier: ["TIDEWRACK UNIFORMS LTD.", "TIDEWRACK UNIFORMS LTD", "TIDEWRACK UNIFORMS"], order_number: null, order_date: null, delivery_date: "2026-09-21", total: 1575}
  items:
    - {description: ["DECK JACKET NAVY", "DECK JACKET"], quantity: 14, unit_price: 88}
    - {description: "WOOL TOQUE", quantity: 28, unit_price: 12.25}
- kind: letter
  scanned: false
  text: |
    Ashgrove & Pell Lettings
    22 Castle Row, Norwich NR1 3JU

    Our ref: TEN/4471/B
    12 January 2026

    Mr Callum Ferrarby
    Flat 3, 80 Unthank Rise

    Dear Mr Ferrarby,

    The rent that fell due on 1 January has not reached us. Please pay the arrears of £845.00 no later than 26 January 2026. If you are having difficulty, ring us on 01632 960904.

    Yours sincerely,
    Philippa Oyelaran
    Property Manager
  fields: {sender: "Philippa Oyelaran", recipient: ["Callum Ferrarby", "Mr Callum Ferrarby"], date: "2026-01-12", reference: "TEN/4471/B", deadline: "2026-01-26", amount: 845}
- kind: letter
  scanned: false
  text: |
    November 20, 2025

    Dear Lorraine Whitcombe,

    On behalf of everyone at Prairie Lantern Food Bank, thank you for your gift of $2,500, received on November 14. It will help us serve 340 households this winter. No goods or services were provided in exchange, so please keep this letter with your tax records.

    With gratitude,

    Desmond Achebe-Ross
    Executive Director
    (402) 555-0186
  fields: {sender: "Desmond Achebe-Ross", recipient: "Lorraine Whitcombe", date: "2025-11-20", reference: null, deadline: null, amount: 2500}
- kind: letter
  scanned: false
  text: |
    From: Sanne Verhoeckx
    To: Matteo Brandolisi
    Date: 4 May 2026
    Subject: Missing certificate, file EXP-26-0773

    Dear Matteo,

    Customs in Rotterdam are still holding the container that arrived on 29 April. They want the original certificate of origin, and we must hand it in by 11 May 2026 or the goods go into bonded storage. Could you courier it today?

    Best wishes,
    Sanne
  fields: {sender: "Sanne Verhoeckx", recipient: "Matteo Brandolisi", date: "2026-05-04", reference: "EXP-26-0773", deadline: "2026-05-11", amount: null}
- kind: letter
  scanned: false
  text: |
    Nilgiri Crest Analytics Pvt. Ltd.
    Ref. No.: HR/OFR/2026/219          Date: 16/03/2026

    Ms. Tanvi Raghunathan
    Adyar, Chennai 600020

    Sub: Offer of employment

    Dear Madam,

    Further to your interview on 27/02/2026, we are pleased to offer you the post of Data Engineer at an annual salary of ₹14,40,000. Kindly return the signed duplicate on or before 30/03/2026, failing which this offer shall lapse.

    Yours faithfully,
    (Harish Kulshreshtha)
    Head, Human Resources
  fields: {sender: "Harish Kulshreshtha", recipient: ["Tanvi Raghunathan", "Ms. Tanvi Raghunathan"], date: "2026-03-16", reference: "HR/OFR/2026/219", deadline: "2026-03-30", amount: 1440000}
- kind: letter
  scanned: false
  text: |
    To whom it may concern

    Jarrah Pemberthy worked in our Geelong workshop from February 2019 until 30 June 2025, first as an apprentice and later as leading hand. He is punctual, careful and good with customers, and I recommend him without hesitation. You are welcome to phone me on (03) 5550 7214.

    Regards,
    Noeline Vasilakis
    Owner, Corio Bay Boatworks
    8 July 2025
  fields: {sender: "Noeline Vasilakis", recipient: null, date: "2025-07-08", reference: null, deadline: null, amount: null}
- kind: letter
  scanned: false
  text: |
    Hi Gwendolyn,

    A quick note to go with the enclosed floor plan. The hall is ours for the trade evening, provided that we get the $600 deposit to the caretaker by Friday, October 9, 2026. Would you write the cheque? I am in Moncton all week and the room holds 120, so seating should be fine.

    Many thanks,
    Étienne Robichard
  fields: {sender: "Étienne Robichard", recipient: "Gwendolyn", date: null, reference: null, deadline: "2026-10-09", amount: 600}
- kind: letter
  scanned: false
  text: |
    Corrib Mutual Insurance
    Claims Department, Limerick

    Dr Aoife Lenehan
    6 Orchard Quay, Ennis

    19th August 2026

    Dear Dr Lenehan

    Claim number CM-5520918

    Our assessor visited on 6th August and has now reported on the water damage in your kitchen. I am glad to confirm a settlement of €3,180.50, which has been sent to your bank. You need do nothing further.

    Yours sincerely
    Fintan Mulqueeny, Senior Claims Handler
    cc: Orla Devanney, broker
  fields: {sender: "Fintan Mulqueeny", recipient: ["Aoife Lenehan", "Dr Aoife Lenehan"], date: "2026-08-19", reference: "CM-5520918", deadline: null, amount: 3180.50}
- kind: letter
  scanned: false
  text: |
    Farid bin Zulkarnain
    41 Lorong Cempaka, 25200 Kuantan

    2 December 2025

    Customer Relations
    Jalur Pantas Broadband

    Dear Sir or Madam,

    I am writing about complaint no. 88104726, which I lodged on 13 November. My line still drops every evening and no technician has come. Please repair the fault by 16 December 2025, otherwise I shall take the matter to the consumer tribunal.

    Yours faithfully,
    Farid bin Zulkarnain
  fields: {sender: "Farid bin Zulkarnain", recipient: null, date: "2025-12-02", reference: "88104726", deadline: "2025-12-16", amount: null}
- kind: letter
  scanned: true
  text: |
    MAILROOM 04 SEQ 118820
    TOWN OF HARLOW FALLS
    OFFICE OF LICENSING
    DATE
    04/15/2026
    PERMIT NO.
    FS-20931
    ATTN
    YOLANDA PRZYBYLA
    310 CANAL ST
    DEAR MS. PRZYBYLA:
    YOUR FOOD SERVICE PERMIT, FIRST ISSUED 06/01/2022, IS
    UP FOR RENEWAL. RETURN THE ENCLOSED FORM WITH THE FEE
    OF $185.00 BY 05/22/2026.
    SINCERELY,
    WENDELL T. GOSSAGE
    TOWN CLERK
    LIC-7 (REV 09/19)
  fields: {sender: "WENDELL T. GOSSAGE", recipient: "YOLANDA PRZYBYLA", date: "2026-04-15", reference: "FS-20931", deadline: "2026-05-22", amount: 185}
- kind: letter
  scanned: true
  text: |
    >> 2 OF 2 <<
    BRACKENFORD WATER
    MRS EILEEN STRACHWELL
    17 LARCH WYND, PERTH
    YOUR REFERENCE
    7703 4418 92
    DATE OF ISSUE
    25 FEBRUARY 2026
    DEAR MRS STRACHWELL
    WE REPLACED THE METER AT YOUR PROPERTY ON 18 FEBRUARY
    2026 AND FOUND NO LEAKS. YOUR NEXT STATEMENT WILL SHOW
    THE NEW READING. QUERIES TO 0808 157 0342.
    YOURS SINCERELY
    CUSTOMER SERVICES TEAM
    JX9/00217
  fields: {sender: null, recipient: ["EILEEN STRACHWELL", "MRS EILEEN STRACHWELL"], date: "2026-02-25", reference: "7703 4418 92", deadline: null, amount: null}
- kind: letter
  scanned: true
  text: |
    SCAN_0629
    MOORABIN PLAINS GRAIN CO-OPERATIVE
    TO
    LACHLAN DUNSTERVILLE
    FROM
    PRIYA WIJESEKERA
    DATE
    14 SEPT 2026
    SUBJECT
    BOARD NOMINATIONS
    DEAR LACHLAN,
    AT THE MEETING OF 31 AUGUST SEVERAL GROWERS PUT YOUR
    NAME FORWARD. IF YOU ARE WILLING TO STAND, YOUR CONSENT
    FORM MUST REACH ME BY 2 OCTOBER 2026.
    KIND REGARDS
    PRIYA WIJESEKERA
    SECRETARY
    PH 02 5550 6610
  fields: {sender: "PRIYA WIJESEKERA", recipient: "LACHLAN DUNSTERVILLE", date: "2026-09-14", reference: null, deadline: "2026-10-02", amount: null}
- kind: letter
  scanned: true
  text: |
    ::: 00-B7
    LINDENAU TRADE FAIRS GMBH
    LEIPZIG
    BOOKING CODE
    LTF-H3-264
    MR JOAQUIM SERRALVO
    CERAMICAS DO VOUGA
    DEAR MR SERRALVO,
    WE CONFIRM THE CANCELLATION OF YOUR STAND IN HALL 3,
    AS REQUESTED IN YOUR LETTER OF 17.06.2026.
    REFUND TO YOUR ACCOUNT
    EUR 2.740,00
    WE HOPE TO WELCOME YOU ANOTHER YEAR.
    WITH BEST REGARDS
    ANNELIESE DORNBRACK
    EXHIBITOR SERVICES
  fields: {sender: "ANNELIESE DORNBRACK", recipient: ["JOAQUIM SERRALVO", "MR JOAQUIM SERRALVO"], date: null, reference: "LTF-H3-264", deadline: null, amount: 2740}
